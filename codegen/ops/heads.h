// What the attention kernels have in common.
#pragma once

#include "absl/functional/function_ref.h"
#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/cells.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {

// Below every real score, yet finite, so that the difference of two maximums is never NaN.
inline constexpr float kLowestScore = -1e30F;

inline int OctetsOf(const Heads& shape) { return shape.head_size / kOctet; }
// The query heads that share a KV head.
inline int GroupOf(const Heads& shape) { return shape.heads / shape.kv_heads; }
inline Int KvHeadOf(const Heads& shape, Int head) { return head / GroupOf(shape); }

// Where an octet of a head lies in the queries, or in attention's output.
inline Int OctetIndex(const Heads& shape, Int row, Int head, Int octet) {
  return (row * shape.heads + head) * shape.head_size + octet * kOctet;
}

inline Float AddDot(const Floats& a, const Floats& b, Float sum) {
  for (size_t i = 0; i < a.size(); ++i) sum = Fma(a[i], b[i], sum);
  return sum;
}

inline void AddScaled(Float weight, const Floats& values, Locals& sums) {
  for (size_t i = 0; i < values.size(); ++i) sums[i] = Fma(weight, values[i], sums[i]);
}

// Consecutive tokens of one sequence.
struct Run {
  Int first;
  Int end;

  // One past the last position that a token sees of this run's sequence: 0 for another's token.
  Int VisibleEnd(Int token) const {
    return Select(first <= token && token < end, PositionOf(Min(token, end - 1)) + 1, 0);
  }
};

// Calls `body` for the part of each run that lies among the block's tokens.
inline void ForEachRun(Rows rows, int tokens, absl::FunctionRef<void(const Run&)> body) {
  if (tokens == 1) return body({rows.first, rows.first + 1});
  const Int end = Min(rows.first + tokens, rows.count);
  LocalOf<Int> next(rows.first);
  For(rows.first, end, 1, [&](Int token) {
    If(token == next, [&] {
      const Int run_end = Min(RunEndOf(token), end);
      next = run_end;
      body({token, run_end});
    });
  });
}

}  // namespace llmc::simt
