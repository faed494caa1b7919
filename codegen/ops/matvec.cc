// Matmul for few rows, where all that counts is streaming the weights. A team of lanes owns a pair
// of columns, the least that an epilogue takes, and strides along those rows of the matrices.

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/expression.h"
#include "codegen/ops/matmul.h"
#include "codegen/ops/prologue.h"
#include "codegen/ops/segments.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

constexpr int kPair = 2;
constexpr int kHandful = 8;
// Rows of a handful that are skipped together when the step has none of them.
constexpr int kRowsPerGuard = 4;
// The pieces of weights that a thread requests before it uses the first.
constexpr int kPiecesInFlight = 4;

// The smallest team still reads whole 128-byte lines.
constexpr int kMinTeam = 8;
constexpr int kMaxTeam = 64;
// Enough to give each multiprocessor of a large GPU one or two.
constexpr int kWantedBlocks = 192;
// Shared memory that staging leaves to the reductions.
constexpr int kReductionBytes = 2048;

int ColumnsPerBlock(int team_size) { return kBlockThreads / team_size * kPair; }

bool AnyIs(const std::vector<Matrix>& matrices, bool coded) {
  return absl::c_any_of(matrices, [&](const Matrix& each) { return each.form.coded() == coded; });
}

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

// A block's products, while they are summed.
class Products {
 public:
  // The activations of a row of the block, by piece from the start of a stretch of the depth.
  using Source = absl::FunctionRef<Piece(int row, Int piece, const WeightForm& form)>;

  Products(const MatmulTask& task, Rows rows, int rows_per_block)
      : task_(task), rows_(rows), team_(TeamSize(task)), sums_(rows_per_block) {
    size_t matrices = 0;
    for (const Segment& each : task.segments) matrices = std::max(matrices, each.matrices.size());
    for (Locals& row : sums_) row.resize(matrices * kPair);
  }

  // Adds the products along a stretch of the depth.
  void Accumulate(Int first_column, Int columns, Source source) {
    InOwnPair([&](const Segment& segment, Int column) {
      const int loads = static_cast<int>(sums_.size() * segment.matrices.size()) * kPair;
      for (const bool coded : {true, false}) {
        if (!AnyIs(segment.matrices, coded)) continue;
        const Int first = first_column / PieceColumns(coded);
        const Int pieces = columns / PieceColumns(coded);
        team_.ForEach(pieces, CeilDiv(kPiecesInFlight, loads), [&](Int piece) {
          const Int clamped = Min(piece, pieces - 1);
          AddPiece(LoadWeights(segment, coded, column, first + clamped), clamped, piece < pieces,
                   source);
        });
      }
    });
  }

  // Lane r of each team runs the epilogue of row r.
  void Finish() const {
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

 private:
  struct Weights {
    WeightForm form;
    Piece piece;
    size_t sum;  // Which of a row's sums it adds to.
  };

  void InOwnPair(absl::FunctionRef<void(const Segment&, Int)> body) const {
    InOwnSegment(task_, ColumnsPerBlock(team_.size()), [&](const Segment& segment, Int first) {
      body(segment, first + team_.index() * kPair);
    });
  }

  static std::vector<Weights> LoadWeights(const Segment& segment, bool coded, Int column,
                                          Int piece) {
    std::vector<Weights> weights;
    for (size_t sum = 0; sum < segment.matrices.size() * kPair; ++sum) {
      const Matrix& matrix = segment.matrices[sum / kPair];
      if (matrix.form.coded() != coded) continue;
      weights.push_back({matrix.form, WeightRow(matrix, column + sum % kPair).Load(piece), sum});
    }
    return weights;
  }

  void AddPiece(const std::vector<Weights>& weights, Int piece, Bool counts, Source source) {
    const int rows = static_cast<int>(sums_.size());
    for (int first = 0; first < rows; first += kRowsPerGuard) {
      If(first == 0 ? Bool(true) : rows_.first + first < rows_.count, [&] {
        for (int row = first; row < std::min(first + kRowsPerGuard, rows); ++row) {
          const Piece activations = source(row, piece, weights[0].form);
          for (const Weights& each : weights) {
            const Float sum = sums_[row][each.sum];
            sums_[row][each.sum] =
                Select(counts, AddProduct(each.form, each.piece, activations, sum), sum);
          }
        }
      });
    }
  }

  const MatmulTask& task_;
  Rows rows_;
  Team team_;
  std::vector<Locals> sums_;  // [row][matrix][column of the pair]
};

// One row of activations in shared memory, in the encodings that the task needs. A deep row passes
// through it a slice at a time.
class StagedRow {
 public:
  StagedRow(const MatmulTask& task, int shared_bytes) {
    std::vector<bool> kinds;
    int bytes_per_round = 0;
    for (const bool coded : {true, false}) {
      if (!AnyIs(MatricesOf(task), coded)) continue;
      kinds.push_back(coded);
      bytes_per_round += kRoundColumns / PieceColumns(coded) * SharedPieces::BytesPerPiece(coded);
    }
    columns_ =
        std::min(PaddedDepth(*task.prologue), shared_bytes / bytes_per_round * kRoundColumns);
    for (const bool coded : kinds) {
      (coded ? coded_ : dense_).emplace(columns_ / PieceColumns(coded), coded);
    }
  }

  int columns() const { return columns_; }

  void Fill(const PrologueRow& row, Int first_column, Int columns) const {
    row.ForEachOctet(first_column, columns, Block() == 0, [&](const Cells& cells, Floats values) {
      const Int octet = (cells.column - first_column) / kOctet;
      const Piece quarter = coded_ ? QuantizeQuarter(values) : Piece();
      If(octet < columns_ / kOctet, [&] {
        if (coded_) coded_->StoreQuarter(octet, quarter);
        if (dense_) dense_->Store(octet, {Narrow(Encoding::kF32, values)});
      });
    });
  }

  Piece Load(Int piece, bool coded) const { return (coded ? coded_ : dense_)->Load(piece, coded); }

 private:
  // What a block stages with one octet from each thread.
  static constexpr int kRoundColumns = kBlockThreads * kOctet;

  int columns_;
  std::optional<SharedPieces> coded_;
  std::optional<SharedPieces> dense_;
};

KernelSpec MatvecSpec(const MatmulTask& task, RowRange range, int rows_per_block) {
  return {.name = absl::StrCat("matvec", rows_per_block),
          .range = range,
          .blocks = CountBlocks(task, ColumnsPerBlock(TeamSize(task))),
          .rows_per_block = rows_per_block};
}

}  // namespace

void AddFusedMatvec(const MatmulTask& task, Lowering& lowering) {
  lowering.AddKernel(MatvecSpec(task, {1, 1}, 1), [&](Rows rows) {
    const PrologueRow row(*task.prologue, rows.first);
    const StagedRow staged(task, lowering.capabilities().shared_bytes - kReductionBytes);
    Products products(task, rows, 1);
    const int depth = PaddedDepth(*task.prologue);
    For(0, depth, staged.columns(), [&](Int first) {
      const Int columns = Min(depth - first, staged.columns());
      staged.Fill(row, first, columns);
      Barrier();
      products.Accumulate(first, columns, [&](int, Int piece, const WeightForm& form) {
        return staged.Load(piece, form.coded());
      });
      if (staged.columns() < depth) Barrier();
    });
    products.Finish();
  });
}

void AddMatvec(const MatmulTask& task, const ActivationsByEncoding& input, RowRange range,
               Lowering& lowering) {
  lowering.AddKernel(MatvecSpec(task, range, kHandful), [&](Rows rows) {
    Products products(task, rows, kHandful);
    products.Accumulate(
        0, PaddedDepth(*task.prologue), [&](int row, Int piece, const WeightForm& form) {
          return input.at(PieceEncoding(form)).Load(rows.Clamp(rows.first + row), piece);
        });
    products.Finish();
  });
}

}  // namespace llmc::simt
