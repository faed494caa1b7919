#include "codegen/spirv/spirv_tools.h"

#include <vector>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "runtime/vulkan/kernel_interface.h"
#include "spirv-tools/libspirv.hpp"

namespace llmc {
namespace {

// If `use` fails, the error holds what the tools reported.
absl::Status WithTools(absl::FunctionRef<bool(const spvtools::SpirvTools&)> use) {
  std::string report;
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                               const char* message) { report += message; });
  return use(tools) ? absl::OkStatus() : Invalid("invalid SPIR-V: ", report);
}

}  // namespace

absl::Status ValidateSpirv(absl::Span<const uint32_t> words) {
  return WithTools([&](const auto& tools) { return tools.Validate(words.data(), words.size()); });
}

absl::StatusOr<std::string> DisassembleSpirv(const Binary& binary) {
  constexpr uint32_t kOptions =
      SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT;
  std::string text;
  RETURN_IF_ERROR(WithTools([&](const auto& tools) {
    return tools.Disassemble(vulkan::WordsOf(binary.code), &text, kOptions);
  }));
  return text;
}

}  // namespace llmc
