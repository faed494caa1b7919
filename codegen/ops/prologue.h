#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"
#include "codegen/ops/cells.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// One row of a prologue, computed by a whole block. A short row stays in registers. Each pass over
// a long one evaluates the expression again, from inputs that are by then in the cache.
class PrologueRow {
 public:
  // Measures the row, if it has a norm.
  PrologueRow(const Prologue& prologue, Int row);

  // Shares out the octets of the first `columns` columns, in order of the threads.
  // Every thread makes the same number of calls, and cells past the row's end hold zeros. The
  // expression's stores happen where `store` holds.
  void ForEachOctet(int columns, Bool store,
                    absl::FunctionRef<void(const Cells&, const Floats&)> body) const;

 private:
  void ForEachInput(int columns, Bool store,
                    absl::FunctionRef<void(const Cells&, Floats)> body) const;
  Float MeanOf(absl::FunctionRef<Float(Float)> term) const;

  const Prologue& prologue_;
  Int row_;
  Float mean_ = 0;
  Float inverse_deviation_ = 1;
};

}  // namespace llmc::simt
