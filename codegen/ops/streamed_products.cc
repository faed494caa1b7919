#include "codegen/ops/streamed_products.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/expression.h"
#include "codegen/ops/segments.h"

namespace llmc::simt {
namespace {

constexpr int kPair = 2;
// Rows that are skipped together when the step has none of them.
constexpr int kRowsPerGuard = 4;
// For one row. With more, a round takes long enough with one piece of each line.
constexpr int kPiecesPerRound = 4;

// The smallest team still reads whole 128-byte lines.
constexpr int kMinTeam = 8;
constexpr int kMaxTeam = 64;
// Enough to give each multiprocessor of a large GPU one or two.
constexpr int kWantedBlocks = 192;

int ColumnsPerBlock(int team_size) { return kBlockThreads / team_size * kPair; }

// Small teams put more columns in a block, which then shares its activations more widely. Narrow
// matrices need large ones to fill the GPU.
int TeamSize(const MatmulTask& task) {
  const int pieces = WeightRow::Pieces(task.segments[0].matrices[0]);
  int size = kMinTeam;
  while (size < kMaxTeam && 2 * size <= pieces &&
         CountBlocks(task, ColumnsPerBlock(size)) < kWantedBlocks) {
    size *= 2;
  }
  return size;
}

}  // namespace

StreamedProducts::StreamedProducts(const MatmulTask& task, Rows rows, int rows_per_block)
    : task_(task), rows_(rows), team_(TeamSize(task)), sums_(rows_per_block) {
  size_t matrices = 0;
  for (const Segment& each : task.segments) matrices = std::max(matrices, each.matrices.size());
  for (Locals& row : sums_) row.resize(matrices * kPair);
}

int StreamedProducts::Blocks(const MatmulTask& task) {
  return CountBlocks(task, ColumnsPerBlock(TeamSize(task)));
}

void StreamedProducts::Start(const Slice& slice) {
  ForEachStream(slice, [&](const Stream& stream) { Request(stream, 0); });
}

void StreamedProducts::Accumulate(const Slice& slice, Source source) {
  ForEachStream(slice, [&](const Stream& stream) {
    const int step = stream.unroll * team_.size();
    For(0, stream.pieces, step, [&](Int round) {
      const Ints fetched = Read(requested_[stream.coded]);
      If(round + step < stream.pieces, [&] { Request(stream, round + step); });
      AddRound(stream, round, fetched, source);
    });
  });
}

// Lane r of each team runs the epilogue of row r.
void StreamedProducts::Finish() const {
  std::vector<Floats> partials;
  partials.reserve(sums_.size());
  for (const Locals& row : sums_) partials.push_back(Read(row));
  const Floats sums = team_.SumAndScatter(partials);
  std::vector<Floats> products;
  for (size_t i = 0; i < sums.size(); i += kPair) products.push_back({sums[i], sums[i + 1]});

  const Int row = rows_.first + team_.lane() % sums_.size();
  If(team_.lane() < sums_.size() && row < rows_.count, [&] {
    InOwnPair([&](const Segment& segment, Int column) {
      Evaluate(segment.epilogue, {row, column, kPair, WidthOf(segment)}, true, products);
    });
  });
}

void StreamedProducts::InOwnPair(absl::FunctionRef<void(const Segment&, Int column)> body) const {
  InOwnSegment(task_, ColumnsPerBlock(team_.size()), [&](const Segment& segment, Int first) {
    body(segment, first + team_.index() * kPair);
  });
}

void StreamedProducts::ForEachStream(const Slice& slice,
                                     absl::FunctionRef<void(const Stream&)> body) const {
  InOwnPair([&](const Segment& segment, Int column) {
    for (const bool coded : KindsOf(segment.matrices)) {
      Stream stream{.coded = coded,
                    .first_piece = slice.first / PieceColumns(coded),
                    .pieces = slice.columns / PieceColumns(coded)};
      for (int sum = 0; sum < segment.matrices.size() * kPair; ++sum) {
        const Matrix& matrix = segment.matrices[sum / kPair];
        if (matrix.form.coded() != coded) continue;
        stream.lines.push_back({matrix.form, WeightRow(matrix, column + sum % kPair), sum});
      }
      stream.unroll =
          team_.Unroll(stream.pieces, CeilDiv(kPiecesPerRound, sums_.size() * stream.lines.size()));
      body(stream);
    }
  });
}

void StreamedProducts::Request(const Stream& stream, Int round) {
  std::vector<LocalOf<Int>>& requested = requested_[stream.coded];
  size_t next = 0;
  for (int i = 0; i < stream.unroll; ++i) {
    const Int piece = stream.first_piece + Min(OwnPiece(round, i), stream.pieces - 1);
    for (const Line& line : stream.lines) {
      for (const Int word : line.weights.Fetch(piece)) {
        if (next == requested.size()) requested.emplace_back();
        requested[next++] = word;
      }
    }
  }
}

void StreamedProducts::AddRound(const Stream& stream, Int round, absl::Span<const Int> fetched,
                                Source source) {
  for (int i = 0; i < stream.unroll; ++i) {
    If(OwnPiece(round, i) < stream.pieces, [&] {
      std::vector<Piece> weights;
      for (const Line& line : stream.lines) {
        const int words = line.weights.fetched_words();
        weights.push_back(
            line.weights.Unpack(fetched.first(words), stream.first_piece + OwnPiece(round, i)));
        fetched.remove_prefix(words);
      }
      AddPiece(stream, weights, OwnPiece(round, i), source);
    });
  }
}

void StreamedProducts::AddPiece(const Stream& stream, const std::vector<Piece>& weights, Int piece,
                                Source source) {
  const int rows = static_cast<int>(sums_.size());
  for (int first = 0; first < rows; first += kRowsPerGuard) {
    If(first == 0 ? Bool(true) : rows_.first + first < rows_.count, [&] {
      for (int row = first; row < std::min(first + kRowsPerGuard, rows); ++row) {
        const Piece activations = source(row, piece, stream.lines[0].form);
        for (size_t i = 0; i < weights.size(); ++i) {
          Local& sum = sums_[row][stream.lines[i].sum];
          sum = AddProduct(stream.lines[i].form, weights[i], activations, sum);
        }
      }
    });
  }
}

}  // namespace llmc::simt
