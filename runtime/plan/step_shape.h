// Which of a GPU plan's schedules a step takes.
#pragma once

#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/plan/step.h"

namespace llmc {

// A longer run of one sequence's tokens shares keys and values in tiles.
inline constexpr int kMaxShortRun = 16;
// A step that reaches this position and has too few tokens to fill a GPU splits the positions among
// blocks. That takes a second launch, to merge them. Too few are kMaxShortRun, or with tiles
// kMaxSplitTokens.
inline constexpr int kDeepPosition = 512;
inline constexpr int kMaxSplitTokens = 128;

// The counts are rounded up with RowBucket. A device adds the conditions that hold of itself.
StepShape ShapeOf(const Step& step);

// The indices of the launches that such a step runs, in order.
std::vector<int> ScheduleOf(const Plan& plan, const StepShape& shape);

}  // namespace llmc
