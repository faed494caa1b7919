#include "runtime/steps_ahead.h"

#include <algorithm>

#include "base/status.h"
#include "runtime/finite.h"
#include "runtime/plan/step_shape.h"

namespace llmc {

StepsAhead::StepsAhead(StepQueue& queue, const Step& first, int count)
    : queue_(queue), next_(first), count_(count) {}

StepsAhead::~StepsAhead() {
  while (popped_ < pushed_) queue_.Pop(popped_++ % kQueuedSteps).IgnoreError();
}

absl::Status StepsAhead::Next(absl::Span<int32_t> tokens) {
  while (pushed_ < count_ && pushed_ - popped_ < kQueuedSteps) RETURN_IF_ERROR(Push());
  ASSIGN_OR_RETURN(const Drawn* drawn, queue_.Pop(popped_++ % kQueuedSteps));
  for (size_t row = 0; row < tokens.size(); ++row) {
    const int position = next_.positions[row] - (pushed_ - popped_);
    tokens[row] = drawn->tokens[row][position % kQueuedSteps];
  }
  return std::ranges::count(tokens, kNotDrawn) > 0 ? NotFiniteError() : absl::OkStatus();
}

absl::Status StepsAhead::Push() {
  StepShape shape = ShapeOf(next_);
  shape.conditions |= Condition::kSamples;
  RETURN_IF_ERROR(queue_.Push(pushed_ % kQueuedSteps, shape));
  ++pushed_;
  for (int row = 0; row < next_.token_count; ++row) ++next_.positions[row];
  return absl::OkStatus();
}

}  // namespace llmc
