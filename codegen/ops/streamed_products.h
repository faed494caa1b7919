// The core of the matvec kernels. A team of lanes owns a pair of columns, the least that an
// epilogue takes, and strides along those rows of the matrices in rounds. Each round's weights are
// requested a round early and wait in registers, since compilers left alone delay a load until it
// is needed.
#pragma once

#include <array>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/piece.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {

// A stretch of the depth, in multiples of 32 columns.
struct Slice {
  Int first;
  Int columns;
};

class StreamedProducts {
 public:
  // The activations of a row of the block, by piece from the start of the slice.
  using Source = absl::FunctionRef<Piece(int row, Int piece, const WeightForm& form)>;

  // `rows_per_block` is 1, 2, 4 or 8.
  StreamedProducts(const MatmulTask& task, Rows rows, int rows_per_block);

  static int Blocks(const MatmulTask& task);

  // Requests the first round of a slice, which Accumulate then goes through.
  void Start(const Slice& slice);
  void Accumulate(const Slice& slice, Source source);
  // Sums across each team and runs the epilogues.
  void Finish() const;

 private:
  struct Line {
    WeightForm form;
    WeightRow weights;
    int sum;  // Which of a row's sums it adds to.
  };

  // What a team multiplies in one loop: its rows of a segment's coded matrices, or of its dense.
  struct Stream {
    bool coded;
    std::vector<Line> lines;
    Int first_piece;
    Int pieces;
    int unroll;  // The pieces of each line that a lane takes in a round.
  };

  void InOwnPair(absl::FunctionRef<void(const Segment&, Int column)> body) const;
  void ForEachStream(const Slice& slice, absl::FunctionRef<void(const Stream&)> body) const;
  // The lane's piece i of the round that starts at `round`. It may lie past the slice.
  Int OwnPiece(Int round, int i) const { return round + team_.lane() + i * team_.size(); }

  void Request(const Stream& stream, Int round);
  void AddRound(const Stream& stream, Int round, absl::Span<const Int> fetched, Source source);
  void AddPiece(const Stream& stream, const std::vector<Piece>& weights, Int piece, Source source);

  const MatmulTask& task_;
  Rows rows_;
  Team team_;
  std::vector<Locals> sums_;  // [row][matrix][column of the pair]
  // The requested words, of the dense stream and of the coded one. All segments share these.
  std::array<std::vector<LocalOf<Int>>, 2> requested_;
};

}  // namespace llmc::simt
