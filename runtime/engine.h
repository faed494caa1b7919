// A plan loaded on a device, with the sequences whose state it holds.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/device.h"
#include "runtime/step_builder.h"

namespace llmc {

struct EngineOptions {
  int device = 0;
  int threads = 0;  // 0 takes the physical cores that the process may use.
  int context = 0;  // 0 takes the model's own length, lowered to what fits in memory.
  int sequences = 1;
  // The most rows of logits that a step may ask for. Each costs memory.
  int max_outputs = 1;
  ArenaReuse reuse = ArenaReuse::kShare;
  // Whether a CUDA kernel starts while those before it still run. Unset leaves that to the device.
  std::optional<bool> dependent_launch;
};

// An error from it fails the step.
using LaunchObserver = std::function<absl::Status(const Step&, absl::Span<const LaunchTime>)>;

class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Create(std::shared_ptr<const PlanFile> file,
                                                        const EngineOptions& options);

  // Runs at most kMaxStepTokens tokens as one step. Returns the rows of logits that were asked for,
  // in order; they stay valid until the next call. Logits that are not finite are an error. After
  // any error, the sequences are as they were.
  absl::StatusOr<absl::Span<const float>> Run(absl::Span<const Chunk> chunks);

  // Times the launches of every later Run, which slows it. An empty observer ends that.
  void ObserveLaunches(LaunchObserver observer);
  bool observes_launches() const { return launch_observer_ != nullptr; }

  // The number of tokens that a sequence holds, which is also its checkpoint.
  int length(int sequence) const { return steps_.length(sequence); }
  // Forgets all but the first `length` tokens of a sequence.
  void Rewind(int sequence, int length) { steps_.Rewind(sequence, length); }

  // The most tokens that a sequence can hold.
  int context() const { return steps_.context(); }
  const Plan& plan() const { return file_->plan(); }
  const MemoryLayout& memory() const { return memory_; }
  const DeviceInfo& device_info() const { return device_info_; }
  Device& device() { return *device_; }

 private:
  Engine(std::shared_ptr<const PlanFile> file, DeviceInfo device_info,
         std::unique_ptr<Device> device, MemoryLayout memory, int context);

  std::shared_ptr<const PlanFile> file_;
  DeviceInfo device_info_;
  std::unique_ptr<Device> device_;
  MemoryLayout memory_;
  StepBuilder steps_;
  LaunchObserver launch_observer_;
  std::vector<LaunchTime> launch_times_;
};

}  // namespace llmc
