// What the engine needs from a CPU or a GPU.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "runtime/plan/draw.h"
#include "runtime/plan/placement.h"
#include "runtime/plan/plan_file.h"
#include "runtime/plan/step.h"

namespace llmc {

struct DeviceInfo {
  Target target;
  int index = 0;  // Among the devices of its target.
  std::string name;
  std::string details;  // Such as the instruction set or the driver's version.
  bool is_gpu = false;  // False for a CPU, and for a Vulkan driver that runs on one.
  int variant = 0;      // The Binary variant that suits it best.
  uint64_t total_bytes = 0;
  // Whether the host's copy of the logits comes out of the same memory, as on an integrated GPU.
  bool holds_logits_twice = false;
};

// When a launch ran, from the start of its step.
struct LaunchTime {
  int launch;  // An index into the plan's launches.
  absl::Duration start;
  absl::Duration duration;
};

// Runs steps that sample, each on the tokens that the one before it drew. A step in the queue has
// a slot to itself, from 0 to kQueuedSteps - 1. The Device's other calls need the queue empty.
class StepQueue {
 public:
  virtual ~StepQueue() = default;

  // Uploads the first step, with the pages of all that follow it, and a Draw for each of its rows.
  virtual absl::Status Start(const Step& step, absl::Span<const Draw> draws) = 0;
  // Queues the step that the device will have by then, and returns at once.
  virtual absl::Status Push(int slot, StepShape shape) = 0;
  // Waits for the oldest step, which is in this slot.
  virtual absl::StatusOr<const Drawn*> Pop(int slot) = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  // The memory that a MemoryLayout may take in all, after what the driver and libraries need.
  virtual absl::StatusOr<uint64_t> AvailableBytes() = 0;

  // Allocates all the device memory that will be used, and uploads weights and kernels. It is
  // called once.
  virtual absl::Status Load(std::shared_ptr<const PlanFile> file, const MemoryLayout& memory) = 0;

  // Runs one step, whose page table follows it: step_bytes in all. Returns the logits, which stay
  // valid until the next call.
  virtual absl::StatusOr<absl::Span<const float>> Run(const Step& step) = 0;

  // Null for a device that leaves sampling to the host.
  virtual StepQueue* queue() { return nullptr; }

  // From now on, and until it is called with null, every Run and Pop replaces `times` with those of
  // its launches, in order. Timed launches do not overlap.
  virtual void TimeLaunches(std::vector<LaunchTime>* times) = 0;

  // Copies the start of an arena buffer to the host, for inspection.
  virtual absl::Status Read(int buffer, absl::Span<float> out) = 0;
};

}  // namespace llmc
