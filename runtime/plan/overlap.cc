#include "runtime/plan/overlap.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "base/status.h"
#include "runtime/plan/step_shape.h"

namespace llmc {
namespace {

// cuBLASLt promises neither the release nor the wait, so a product overlaps nothing on our account.
bool IsKernel(const Launch& launch) { return launch.call.AsKernelCall() != nullptr; }

std::string DescribeUse(const Plan& plan, int launch, const Argument& argument) {
  return absl::StrFormat("launch %d (%s) %s '%s'", launch, plan.launches[launch].name,
                         argument.written ? "writes" : "reads", plan.buffers[argument.buffer].name);
}

absl::Status CheckPair(const Plan& plan, const MemoryLayout& memory, int earlier, int later) {
  for (const Argument& early : plan.launches[later].arguments) {
    if (!early.early) continue;
    for (const Argument& other : plan.launches[earlier].arguments) {
      if (!Conflict(early, other, memory)) continue;
      return absl::FailedPreconditionError(
          absl::StrCat("the plan's launches cannot overlap: ", DescribeUse(plan, later, early),
                       " before its wait, while ", DescribeUse(plan, earlier, other),
                       " in the same bytes\nRun it with --no-dependent-launch."));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> Overlap(const Plan& plan, const MemoryLayout& memory,
                                         absl::Span<const int> schedule) {
  std::vector<int> overlapping;
  std::vector<int> in_flight;
  for (const int launch : schedule) {
    if (!IsKernel(plan.launches[launch])) {
      in_flight.clear();
      continue;
    }
    for (const int earlier : in_flight) RETURN_IF_ERROR(CheckPair(plan, memory, earlier, launch));
    if (!in_flight.empty()) overlapping.push_back(launch);
    in_flight.push_back(launch);
  }
  return overlapping;
}

std::vector<StepShape> EveryShape(RowCounts most) {
  std::vector<StepShape> shapes;
  for (int tokens = 1; tokens <= most.tokens; tokens = RowBucket(tokens + 1)) {
    const int most_outputs = std::min(tokens, most.outputs);
    for (int outputs = 0; outputs <= most_outputs; outputs = RowBucket(outputs + 1)) {
      for (const Condition runs :
           {Condition::kShortRuns, Condition::kDeepRuns, Condition::kLongRuns}) {
        shapes.push_back({{tokens, outputs}, runs});
        shapes.push_back({{tokens, outputs}, runs | Condition::kSamples});
      }
    }
  }
  return shapes;
}

}  // namespace

bool Conflict(const Argument& first, const Argument& second, const MemoryLayout& memory) {
  const Placement& a = memory.buffers[first.buffer];
  const Placement& b = memory.buffers[second.buffer];
  return (first.written || second.written) && a.space == b.space &&
         std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
}

absl::StatusOr<std::vector<int>> OverlappingLaunches(const Plan& plan, const MemoryLayout& memory,
                                                     const StepShape& shape) {
  return Overlap(plan, memory, ScheduleOf(plan, shape));
}

absl::Status CheckOverlap(const Plan& plan, const MemoryLayout& memory) {
  absl::flat_hash_set<std::vector<int>> proved;
  for (const StepShape& shape : EveryShape(memory.limits.rows)) {
    const auto [schedule, is_new] = proved.insert(ScheduleOf(plan, shape));
    if (!is_new) continue;
    RETURN_IF_ERROR(Overlap(plan, memory, *schedule).status());
  }
  return absl::OkStatus();
}

}  // namespace llmc
