// The step buffer, as a kernel reads it. runtime/plan/step.h describes the fields.
#pragma once

#include <cstddef>

#include "codegen/kernel/memory.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/step.h"

namespace llmc::simt {

inline Int StepField(size_t byte_offset, Int index = 0) {
  return Global<Int>(kStepOperand)[index + byte_offset / sizeof(int32_t)];
}

inline Int RowCount(Extent extent) {
  return StepField(extent == Extent::kTokens ? offsetof(Step, token_count)
                                             : offsetof(Step, output_count));
}

inline Int Context() { return StepField(offsetof(Step, context)).Within(kPageTokens, kMaxContext); }

inline Int PositionOf(Int token) {
  return StepField(offsetof(Step, positions), token).Within(0, kMaxContext);
}

inline Int SlotOf(Int token) { return StepField(offsetof(Step, slots), token); }
inline Int RunEndOf(Int token) { return StepField(offsetof(Step, run_ends), token); }

// The page that holds a position of the token's sequence.
inline Int PageOf(Int token, Int position) {
  const Int start = StepField(offsetof(Step, page_table_starts), token);
  return StepField(sizeof(Step), start + position / kPageTokens);
}

inline Int IndexOf(StepIndex index, Int row) {
  if (index == StepIndex::kPositions) return PositionOf(row);
  return StepField(
      index == StepIndex::kTokens ? offsetof(Step, tokens) : offsetof(Step, output_rows), row);
}

}  // namespace llmc::simt
