#include "runtime/vulkan/schedule.h"

#include <algorithm>

#include "runtime/plan/overlap.h"
#include "runtime/plan/step_shape.h"

namespace llmc::vulkan {
namespace {

bool DependsOn(const Launch& launch, const std::vector<Argument>& in_flight,
               const MemoryLayout& memory) {
  return std::ranges::any_of(launch.arguments, [&](const Argument& argument) {
    return std::ranges::any_of(
        in_flight, [&](const Argument& earlier) { return Conflict(earlier, argument, memory); });
  });
}

uint64_t Work(const Launch& launch, const MemoryLayout& memory, RowCounts rows) {
  uint64_t bytes = 0;
  for (const Argument& argument : launch.arguments) {
    const Placement& placement = memory.buffers[argument.buffer];
    if (placement.space != Space::kArena) bytes += placement.bytes;
  }
  return bytes * rows[launch.extent];
}

}  // namespace

std::vector<Submission> ScheduleStep(const Plan& plan, const MemoryLayout& memory,
                                     const StepShape& shape) {
  std::vector<Submission> submissions(1);
  std::vector<Argument> in_flight;
  uint64_t submitted_work = 0;
  for (const int index : ScheduleOf(plan, shape)) {
    const Launch& launch = plan.launches[index];
    const uint64_t work = Work(launch, memory, shape.rows);
    if (submitted_work > 0 && submitted_work + work > kWorkPerSubmission) {
      submissions.emplace_back();
      submitted_work = 0;
    }
    submitted_work += work;

    const bool waits = DependsOn(launch, in_flight, memory);
    if (waits) in_flight.clear();
    in_flight.insert(in_flight.end(), launch.arguments.begin(), launch.arguments.end());
    submissions.back().push_back({index, waits});
  }
  return submissions;
}

}  // namespace llmc::vulkan
