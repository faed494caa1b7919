#include "runtime/plan/step_shape.h"

namespace llmc {
namespace {

Condition KindOfRuns(const Step& step) {
  bool deep = false;
  for (int first = 0; first < step.token_count; first = step.run_ends[first]) {
    const int end = step.run_ends[first];
    if (end - first > kMaxShortRun) return Condition::kLongRuns;
    deep |= step.positions[end - 1] >= kDeepPosition;
  }
  return deep && step.token_count <= kMaxShortRun ? Condition::kDeepRuns : Condition::kShortRuns;
}

}  // namespace

StepShape ShapeOf(const Step& step) {
  return {{RowBucket(step.token_count), RowBucket(step.output_count)}, KindOfRuns(step)};
}

}  // namespace llmc
