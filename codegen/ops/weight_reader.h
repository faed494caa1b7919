#pragma once

#include "absl/types/span.h"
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

  Piece Load(Int piece) const { return Unpack(Fetch(piece), piece); }

  // The two halves of Load. A kernel that parts them has its loads in flight while it computes.
  Ints Fetch(Int piece) const;
  Piece Unpack(absl::Span<const Int> fetched, Int piece) const;
  int fetched_words() const { return FetchedBefore(kPlaneCount); }

 private:
  using Words = absl::Span<const Int>;

  // The words that a piece needs from a plane, and from all earlier planes.
  int FetchedFrom(Plane plane) const;
  int FetchedBefore(Plane plane) const;
  Words PartOf(Words fetched, Plane plane) const;

  // The index of a word of the row's part of a plane.
  Int WordIndex(Plane plane, Int word) const;
  Int BlockOf(Int piece) const;
  // Among the f16 of the panel's plane of block scales.
  Int BlockScaleIndex(Int piece) const;
  // Among the group scales and minimums of the piece's block: its first scale, or its minimum.
  Int GroupField(Int piece, bool minimum) const;

  Ints UnpackCodes(Words fetched) const;
  // `next` selects the scale of the piece's second group.
  Float UnpackGroupFactor(Words fetched, Int piece, bool minimum, int next = 0) const;

  WeightLayout layout_;
  Global<Int> words_;
  Int panel_start_;
  Int row_in_panel_;
};

}  // namespace llmc::simt
