#include <unistd.h>

#include <cstdio>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/atomic_file.h"
#include "base/status.h"
#include "compiler/tuner/device_trials.h"
#include "compiler/tuner/tuning_file.h"
#include "runtime/devices.h"
#include "tools/llmc/commands.h"
#include "tools/llmc/input.h"
#include "tools/output.h"

namespace llmc {
namespace {

absl::StatusOr<std::shared_ptr<const PlanFile>> CompileUntuned(Model model,
                                                               const CompileOptions& options,
                                                               const std::string& path) {
  ASSIGN_OR_RETURN(Compilation compilation, Compilation::Lower(std::move(model), options));
  RETURN_IF_ERROR(compilation.Write(path));
  return OpenAndUnlink(path);
}

size_t CountChangedKnobs(const Tuning& tuning) {
  size_t count = 0;
  for (const auto& [task, knobs] : tuning.values) count += knobs.size();
  return count;
}

}  // namespace

absl::Status TuneCommand::Run() const {
  const auto report = [start = absl::Now()](std::string_view line) {
    absl::FPrintF(stderr, "[%4.0f s] %s\n", absl::ToDoubleSeconds(absl::Now() - start), line);
  };
  RETURN_IF_ERROR(CheckOutputPath(output, {model}, TuningFile::kMark));
  ASSIGN_OR_RETURN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(output));
  ASSIGN_OR_RETURN(Model input, ImportInput(model));
  ASSIGN_OR_RETURN(CompileOptions options, OptionsFor(model, flags));
  if (options.target == Target::kCpu) {
    return Unsupported("the CPU's kernels have nothing to tune; this command needs a GPU, and ",
                       "--target cuda or vulkan");
  }
  ASSIGN_OR_RETURN(const DeviceInfo info, FindDevice(options.target, device));
  // A Vulkan device picks among a plan's subgroup widths as it loads, so it is given them all.
  if (options.target == Target::kCuda) options.variants = {info.variant};

  report(absl::StrCat("Compiling the defaults for ", info.name, " (", info.details, ")"));
  const std::string scratch = absl::StrCat(output, ".", getpid(), ".plan");
  ASSIGN_OR_RETURN(auto untuned, CompileUntuned(std::move(input), options, scratch));
  ASSIGN_OR_RETURN(
      const auto trials,
      DeviceTrials::Create(std::move(untuned), options, {device, context, repetitions, scratch}));
  ASSIGN_OR_RETURN(const Tuning tuning, Search(*trials, report));

  const std::string text =
      TuningFile{std::string(TargetName(options.target)), info.name, tuning}.Text();
  RETURN_IF_ERROR(file->WriteAt(0, {reinterpret_cast<const uint8_t*>(text.data()), text.size()}));
  RETURN_IF_ERROR(file->Commit());
  report(absl::StrFormat("Wrote %s: %d tasks, with %d knobs changed", output, tuning.values.size(),
                         CountChangedKnobs(tuning)));
  return absl::OkStatus();
}

}  // namespace llmc
