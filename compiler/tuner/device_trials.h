// Times a plan's tasks on a device, in whole steps, so that weights stream from memory as they do
// in use. Every trial has new kernels over the same packed weights.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/compile.h"
#include "compiler/tuner/search.h"
#include "compiler/tuner/watched_values.h"
#include "runtime/engine.h"

namespace llmc {

struct TrialOptions {
  int device;
  int context;  // No step reaches further. 0 takes the model's own length.
  int repetitions;
  std::string scratch_path;  // Where a file may lie for a moment.
};

// The plan stays mapped, and nothing is left behind.
absl::StatusOr<std::shared_ptr<const PlanFile>> OpenAndUnlink(const std::string& path);

class DeviceTrials final : public Trials {
 public:
  // `untuned` was compiled with `compile`. It is run once, for the results that others must give.
  static absl::StatusOr<std::unique_ptr<DeviceTrials>> Create(
      std::shared_ptr<const PlanFile> untuned, CompileOptions compile, TrialOptions options);

  Shapes shapes() const override;
  absl::StatusOr<std::vector<Choice>> ChoicesOf(const Tuning& tuning) override;
  absl::StatusOr<Timings> Time(const Tuning& tuning, const Shapes& shapes) override;

 private:
  // A step of one sequence.
  struct Probe {
    int depth;
    RowCounts rows;
    StepShape shape;  // With the conditions that hold of the device.
    std::vector<WatchedValue> expected;
  };

  DeviceTrials(std::shared_ptr<const PlanFile> untuned, CompileOptions compile,
               TrialOptions options);

  absl::Status RecordExpectedResults();
  absl::StatusOr<Compilation> Lower(const Tuning& tuning) const;
  absl::StatusOr<Plan> Compile(const Tuning& tuning) const;
  absl::StatusOr<std::unique_ptr<Engine>> Load(Plan plan) const;
  absl::Status Run(Engine& engine, const Probe& probe, const LaunchObserver& observer) const;
  absl::Status Check(Engine& engine, const Probe& probe) const;
  absl::StatusOr<std::map<std::string, Timing>> Time(Engine& engine, const Probe& probe) const;

  const std::shared_ptr<const PlanFile> untuned_;
  const CompileOptions compile_;
  const TrialOptions options_;
  std::vector<Probe> probes_;    // Shallow ones first.
  std::vector<int32_t> tokens_;  // By position.
};

}  // namespace llmc
