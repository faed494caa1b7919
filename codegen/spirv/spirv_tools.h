// What llmc asks of SPIRV-Tools.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/plan/plan.h"

namespace llmc {

// Checks a module against the rules of SPIR-V and of Vulkan 1.3.
absl::Status ValidateSpirv(absl::Span<const uint32_t> words);

absl::StatusOr<std::string> DisassembleSpirv(const Binary& binary);

}  // namespace llmc
