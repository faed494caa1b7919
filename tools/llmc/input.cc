#include "tools/llmc/input.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "compiler/plan_import.h"
#include "frontend/import.h"
#include "runtime/devices.h"
#include "tools/usage_error.h"

namespace llmc {
namespace {

// A GPU if there is one, through CUDA before Vulkan, or else the CPU.
CompileOptions OptionsForBestDevice() {
  if (const auto devices = ListDevices(Target::kCuda); devices.ok()) {
    return {.target = Target::kCuda, .variants = {devices->front().variant}};
  }
  const auto devices = ListDevices(Target::kVulkan);
  return {.target = devices.ok() && devices->front().is_gpu ? Target::kVulkan : Target::kCpu};
}

absl::StatusOr<CompileOptions> ParseFlags(const CompileFlags& flags) {
  CompileOptions options;
  if (flags.target == "auto" && flags.architectures.empty()) {
    options = OptionsForBestDevice();
  } else if (flags.target == "auto" || flags.target == "cuda") {
    options.target = Target::kCuda;
  } else {
    if (!flags.architectures.empty()) return UsageError("--arch applies only to --target cuda");
    options.target = flags.target == "cpu" ? Target::kCpu : Target::kVulkan;
  }
  for (const std::string& name : flags.architectures) {
    if (!absl::SimpleAtoi(absl::StripPrefix(name, "sm_"), &options.variants.emplace_back())) {
      return UsageError(absl::StrCat("'", name, "' is not a CUDA architecture such as sm_90"));
    }
  }
  if (flags.weights != "auto") {
    ASSIGN_OR_RETURN(options.weights, ParseForm(flags.weights));
  }
  options.disabled_passes = flags.disabled_passes;
  return options;
}

absl::StatusOr<Model> Import(const std::string& path) {
  if (!IsPlan(path)) return ImportModel(path);
  ASSIGN_OR_RETURN(const auto file, PlanFile::Open(path));
  return ImportPlan(file);
}

}  // namespace

bool IsPlan(const std::string& path) {
  const auto file = MappedFile::Open(path);
  return file.ok() && (*file)->text().starts_with(kPlanMagic);
}

absl::StatusOr<Compilation> LowerInput(const std::string& path, const CompileFlags& flags) {
  ASSIGN_OR_RETURN(Model model, Import(path));
  ASSIGN_OR_RETURN(CompileOptions options, ParseFlags(flags));
  options.keep_weights = IsPlan(path);  // Their precision was chosen when the plan was made.
  return Compilation::Lower(std::move(model), options);
}

}  // namespace llmc
