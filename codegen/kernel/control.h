// Where a thread is, and the control flow of a kernel. A C++ loop around recorded statements
// unrolls them; For records a loop.
#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"

namespace llmc::simt {

Int Thread();
// The block's index on the grid's first axis, and on the axis of rows.
Int Block();
Int RowBlock();
// The blocks on the first axis, of which nothing is known while the kernel is built.
Int BlockCount();

void If(Bool condition, absl::FunctionRef<void()> body);
// Counts from `begin` while below `end`, by a positive step.
void For(Int begin, Int end, int step, absl::FunctionRef<void(Int)> body);
// Calls `body` for each of 0 to count - 1, unrolled by a divisor of the count up to `max_unroll`.
void Repeat(int count, int max_unroll, absl::FunctionRef<void(Int)> body);

void Barrier();

// The largest divisor of `count` that is at most `limit`.
constexpr int LargestDivisor(int count, int limit) {
  while (count % limit != 0) --limit;
  return limit;
}

}  // namespace llmc::simt
