#include "tools/llmc/input.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "compiler/plan_import.h"
#include "compiler/tuner/tuning_file.h"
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

// Kernels have one source for all of a plan's architectures, so the others share sm_90's tuning.
absl::StatusOr<Tuning> DefaultTuning(const CompileOptions& options) {
  const bool has_sm_90 = options.variants.empty() || std::ranges::count(options.variants, 90) > 0;
  if (options.target != Target::kCuda || !has_sm_90) return Tuning();
  ASSIGN_OR_RETURN(const TuningFile file, TuningFile::BuiltInForSm90());
  return file.tuning;
}

absl::StatusOr<Compilation> LowerWithTuning(Model model, CompileOptions options,
                                            const std::string& path) {
  ASSIGN_OR_RETURN(const TuningFile file, TuningFile::Read(path));
  options.tuning = file.tuning;
  ASSIGN_OR_RETURN(Compilation compilation, Compilation::Lower(std::move(model), options));
  const absl::StatusOr<int> matched = file.Match(compilation.plan());
  RETURN_IF_ERROR(InContext(matched.status(), path));
  absl::FPrintF(stderr, "%s applies to %d of the model's %d tasks, as tuned on %s\n", path,
                *matched, CountTunableTasks(compilation.plan()), file.device);
  return compilation;
}

}  // namespace

bool IsPlan(const std::string& path) {
  const auto file = MappedFile::Open(path);
  return file.ok() && (*file)->text().starts_with(kPlanMagic);
}

absl::StatusOr<Model> ImportInput(const std::string& path) {
  if (!IsPlan(path)) return ImportModel(path);
  ASSIGN_OR_RETURN(const auto file, PlanFile::Open(path));
  return ImportPlan(file);
}

absl::StatusOr<CompileOptions> OptionsFor(const std::string& path, const CompileFlags& flags) {
  ASSIGN_OR_RETURN(CompileOptions options, ParseFlags(flags));
  options.keep_weights = IsPlan(path);  // Their precision was chosen when the plan was made.
  return options;
}

absl::StatusOr<Compilation> LowerInput(const std::string& path, const CompileFlags& flags) {
  ASSIGN_OR_RETURN(Model model, ImportInput(path));
  ASSIGN_OR_RETURN(CompileOptions options, OptionsFor(path, flags));
  if (flags.tuning) return LowerWithTuning(std::move(model), options, *flags.tuning);
  ASSIGN_OR_RETURN(options.tuning, DefaultTuning(options));
  return Compilation::Lower(std::move(model), options);
}

}  // namespace llmc
