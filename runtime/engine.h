// A plan loaded on a device, with the sequences whose state it holds.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/device.h"
#include "runtime/engine_options.h"
#include "runtime/step_builder.h"

namespace llmc {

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

  bool can_draw() const { return plan().draws >= 0 && device_->queue() != nullptr; }
  // Runs the chunks, of one token each, and then the tokens that the device draws to follow them,
  // for `max_steps` steps or until `visit` returns false. It is given what each step drew, while
  // the device runs on, and must not use the engine. Whatever ends the run, the sequences hold only
  // the steps that it saw.
  absl::Status RunAndDraw(absl::Span<const Chunk> chunks, absl::Span<const Draw> draws,
                          int max_steps,
                          absl::FunctionRef<absl::StatusOr<bool>(absl::Span<const int32_t>)> visit);

  // Times the launches of every later step, which slows it. An empty observer ends that.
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

  absl::Status CheckDraws(absl::Span<const Chunk> chunks, absl::Span<const Draw> draws,
                          int max_steps) const;
  absl::Status ReportLaunches(const Step& step) const;

  std::shared_ptr<const PlanFile> file_;
  DeviceInfo device_info_;
  std::unique_ptr<Device> device_;
  MemoryLayout memory_;
  StepBuilder steps_;
  LaunchObserver launch_observer_;
  std::vector<LaunchTime> launch_times_;
};

}  // namespace llmc
