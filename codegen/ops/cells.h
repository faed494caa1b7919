#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"

namespace llmc::simt {

// Eight adjacent columns: two 16-byte vectors of f32, or one of f16.
inline constexpr int kOctet = 8;

// The adjacent columns of one row of activations that a thread works on. Some or all of them may
// lie past the row's end: those load other columns' values, and store nothing.
struct Cells {
  Int row;
  Int column;  // The first, a multiple of `count`.
  int count;   // A power of two.
  Int width;   // A constant, or a multiple of the context.

  Floats Load(int operand, Access access = Access::kRead) const;
  // From an f32 vector of the weights, which has a value for each column.
  Floats LoadVector(int operand) const;
  void Store(int operand, const Floats& values) const;
  // Puts zeros in the place of the values past the row's end.
  Floats Mask(Floats values) const;

 private:
  // The most columns that are aligned together in every row.
  int VectorLanes() const;
};

// Scores have a context's worth of columns for each head, and a block for each head. Shares out
// those of the block's head in one row.
void ForEachScore(int heads, Int row, absl::FunctionRef<void(const Cells&)> body);

}  // namespace llmc::simt
