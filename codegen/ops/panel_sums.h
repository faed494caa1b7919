// How a matvec's team multiplies: with dp4a and scalars, or on tensor cores.
//
// A team of 32 threads serves one panel of each matrix of a segment. Lane 4g + q takes quarter q of
// rows g and g + 8, which is where a fragment has them.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/ops/encoded_rows.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {

inline constexpr int kPanelTeam = 32;
inline constexpr int kHalfPanel = kPanelRows / 2;

// The lane's g.
inline Int OwnPanelRow() { return Thread() % kPanelTeam / kQuarters; }

// What a lane has fetched of a stretch of one of its rows.
struct Line {
  WeightRow weights;
  int index;  // Twice the matrix's place in its segment, and one more for row g + 8.
  Ints fetched;
};

class PanelSums {
 public:
  // Called for each finished sum of the team, in just one thread: one whose row g it belongs to.
  using Sink = absl::FunctionRef<void(Int row_in_block, int line, Float sum)>;

  virtual ~PanelSums() = default;

  // The lines come in their matrices' pairs, and all meet the same input.
  virtual void Add(const std::vector<Line>& lines, Int stretch, const EncodedRows& input) = 0;
  virtual void Finish(Sink sink) const = 0;
};

// For 1 or 8 rows a block, in InputFormat::OfPieces.
std::unique_ptr<PanelSums> MakeScalarSums(Rows rows, int rows_per_block, int lines);
// For 1 or 16 rows a block, in InputFormat::OfFloats. The weights are not f32.
std::unique_ptr<PanelSums> MakeFragmentSums(Rows rows, int rows_per_block, int lines);

}  // namespace llmc::simt
