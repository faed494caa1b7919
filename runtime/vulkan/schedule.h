// Decides where a step needs barriers, and where it is cut into submissions.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/plan/placement.h"
#include "runtime/plan/plan.h"

namespace llmc::vulkan {

// Drivers reset a device whose submission runs for about two seconds. Work is counted as rows times
// the bytes of weights and state that they meet; this much is 60 Gflop on 4-bit weights, a fraction
// of a second on an integrated GPU.
inline constexpr uint64_t kWorkPerSubmission = uint64_t{1} << 34;

struct Dispatch {
  int launch;
  bool waits;  // Whether it depends on something dispatched since the last barrier.

  bool operator==(const Dispatch&) const = default;
};

using Submission = std::vector<Dispatch>;

// There is always at least one submission.
std::vector<Submission> ScheduleStep(const Plan& plan, const MemoryLayout& memory,
                                     const StepShape& shape);

}  // namespace llmc::vulkan
