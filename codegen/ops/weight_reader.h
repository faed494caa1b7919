#pragma once

#include "codegen/kernel/memory.h"
#include "codegen/ops/piece.h"
#include "runtime/plan/task.h"
#include "weights/layout.h"

namespace llmc::simt {

// Reads one row of a matrix of any form, in WeightOrder::kRows. It alone knows the planes.
class WeightRow {
 public:
  // A row past the matrix's end reads the last one.
  WeightRow(const Matrix& matrix, Int row);

  // Counts a dense row's padding, which holds zeros.
  static int Pieces(const Matrix& matrix);

  Piece Load(Int piece) const;

 private:
  // The index of a word of the row's part of a plane.
  Int WordIndex(Plane plane, Int word) const;
  Ints LoadPieceWords(Plane plane, Int piece) const;
  Ints LoadCodes(Int piece) const;
  Floats LoadBlockFactors(Int block) const;
  // Field `first + next` of a block, where both lie in the same quad.
  Int LoadGroupBits(Plane plane, Int block, Int first, int next) const;
  Float LoadGroupFactor(Int block, Int first, int next) const;

  WeightLayout layout_;
  Global<Int> words_;
  Int panel_start_;
  Int row_in_panel_;
};

}  // namespace llmc::simt
