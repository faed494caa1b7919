// A matmul's input in scratch: the prologue runs once for each row, in a launch of its own.
#pragma once

#include "codegen/ops/lowering.h"
#include "codegen/ops/piece.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// Rows of int8 pieces (Encoding::kCodes) or of a dense encoding, padded with zeros to `depth`.
class Activations {
 public:
  // Adds the scratch, and the launch that fills it.
  Activations(const Prologue& prologue, Encoding encoding, StepRange range, Lowering& lowering);

  int operand() const { return values_; }
  int depth() const { return depth_; }

  // Of int8 or f32 rows.
  Piece Load(Int row, Int piece) const;
  // What a dense row was divided by. Only f16 needs it: real activations exceed its range.
  Float Scale(Int row) const;

 private:
  void Write(const Prologue& prologue, Int row) const;

  Encoding encoding_;
  int depth_;
  int row_words_;
  int values_;
  int factors_ = -1;  // Each piece's for int8, and each row's scale for f16.
};

// A row's length as both factors of a matmul are padded.
int PaddedDepth(const Prologue& prologue);

}  // namespace llmc::simt
