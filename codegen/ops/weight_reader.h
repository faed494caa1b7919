#pragma once

#include <vector>

#include "absl/types/span.h"
#include "base/arithmetic.h"
#include "codegen/kernel/memory.h"
#include "codegen/ops/piece.h"
#include "runtime/plan/task.h"
#include "weights/layout.h"

namespace llmc::simt {

inline int PanelsOf(const Matrix& matrix) { return CeilDiv(matrix.rows, kPanelRows); }
inline int StretchesOf(const Matrix& matrix) {
  return CeilDiv(matrix.columns, StretchColumns(matrix.form.coded()));
}

// Reads one quarter of every stretch of one row of a matrix of any form, in WeightOrder::kRuns. It
// alone knows the planes. A panel past the matrix's end reads the last one, and so does a piece
// past the row's end, which then meets the activations' padding of zeros.
class WeightRow {
 public:
  WeightRow(const Matrix& matrix, Int panel, Int row_in_panel, Int quarter);

  const WeightForm& form() const { return layout_.form; }

  // Fetching is apart from decoding, so that a kernel has loads in flight while it computes.
  Ints Fetch(Int stretch) const;
  int fetched_words() const { return FetchedBefore(kPlaneCount); }

  Piece Unpack(absl::Span<const Int> fetched, Int stretch) const;
  // The piece as 16-bit floats, four words to an octet: one octet of a dense form, as it is, or
  // four of a coded one, in f16 and woven.
  std::vector<Ints> Octets(absl::Span<const Int> fetched, Int stretch) const;

 private:
  using Words = absl::Span<const Int>;

  // The words that a piece needs from a plane, and from all earlier planes.
  int FetchedFrom(Plane plane) const;
  int FetchedBefore(Plane plane) const;
  Words PartOf(Words fetched, Plane plane) const;

  Int Known(Int stretch) const { return stretch.Within(0, stretches_ - 1); }
  Int QuarterIn(Int stretch) const;
  // The run of a plane of scales that serves the stretch.
  Int ScaleRun(Int stretch) const;
  // Where a run of the panel starts, in words; and where the row starts in it, in units of that
  // size.
  Int RunStart(Plane plane, Int run) const;
  Int RowStart(Plane plane, Int run, int unit_bytes) const;
  // Among the f16 of the run of block scales.
  Int BlockScaleIndex(Int stretch) const;
  // Among the group scales and minimums of the piece's block: its first scale, or its minimum.
  Int GroupField(Int stretch, bool minimum) const;

  // Moves the codes that are in the high bits of their bytes down only if `aligned`.
  Ints UnpackCodes(Words fetched, bool aligned) const;
  // The scale of each group of the piece, and then the minimum, or 0.
  Floats UnpackFactors(Words fetched, Int stretch) const;
  // `next` selects the scale of the piece's second group.
  Float UnpackGroupFactor(Words fetched, Int stretch, bool minimum, int next = 0) const;

  WeightLayout layout_;
  int stretches_;
  Global<Int> words_;
  Int panel_start_;
  Int row_in_panel_;
  Int quarter_;
};

}  // namespace llmc::simt
