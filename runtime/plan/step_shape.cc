#include "runtime/plan/step_shape.h"

namespace llmc {
namespace {

Condition KindOfRuns(const Step& step) {
  bool deep = false;
  bool long_runs = false;
  for (int first = 0; first < step.token_count; first = step.run_ends[first]) {
    const int end = step.run_ends[first];
    long_runs |= end - first > kMaxShortRun;
    deep |= step.positions[end - 1] >= kDeepPosition;
  }
  if (deep && step.token_count <= (long_runs ? kMaxSplitTokens : kMaxShortRun))
    return Condition::kDeepRuns;
  return long_runs ? Condition::kLongRuns : Condition::kShortRuns;
}

}  // namespace

StepShape ShapeOf(const Step& step) {
  return {{RowBucket(step.token_count), RowBucket(step.output_count)}, KindOfRuns(step)};
}

std::vector<int> ScheduleOf(const Plan& plan, const StepShape& shape) {
  std::vector<int> schedule;
  for (int index = 0; index < plan.launches.size(); ++index) {
    if (IsScheduled(plan.launches[index], shape)) schedule.push_back(index);
  }
  return schedule;
}

}  // namespace llmc
