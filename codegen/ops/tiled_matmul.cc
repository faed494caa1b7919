// Matmul for many rows. A block owns a tile of 64 rows by 64 columns, and each of its threads a
// patch of 4 by 4 in registers. Both factors pass through shared memory, where the weights arrive
// already unpacked.

#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/ops/expression.h"
#include "codegen/ops/matmul.h"
#include "codegen/ops/segments.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

constexpr int kTile = 64;
constexpr int kPatch = 4;
constexpr int kPatches = kTile / kPatch;
static_assert(kPatches * kPatches == kBlockThreads);
// The pieces of each line that are staged together, so that each thread fetches one.
constexpr int kStagePieces = kBlockThreads / kTile;

// The staged pieces of one factor's 64 lines: rows of the activations, or of the weights. They lie
// as [piece][line in its patch][patch], so that neighbouring threads read side by side.
class Stage {
 public:
  explicit Stage(bool has_factors) : pieces_(kStagePieces * kPitch, has_factors) {}

  // What this thread fetches.
  static Int OwnLine() { return OwnSlot() % kPatches * kPatch + OwnSlot() / kPatches; }
  static Int OwnPiece() { return Thread() % kStagePieces; }

  void Store(const Piece& piece) const { pieces_.Store(OwnPiece() * kPitch + OwnSlot(), piece); }

  Piece Load(Int piece, Int patch, int line, bool coded) const {
    return pieces_.Load(piece * kPitch + line * kPatches + patch, coded);
  }

 private:
  // The padding spreads the stores of eight consecutive threads over all banks.
  static constexpr int kPitch = kTile + 2;

  static Int OwnSlot() { return Thread() / kStagePieces; }

  SharedPieces pieces_;
};

// Registers cannot be indexed.
Floats SelectRow(const Floats& patch, Int row) {
  Floats values(patch.begin(), patch.begin() + kPatch);
  for (int i = kPatch; i < patch.size(); ++i) {
    values[i % kPatch] = Select(row == i / kPatch, patch[i], values[i % kPatch]);
  }
  return values;
}

class Tile {
 public:
  Tile(const ActivationsByEncoding& input, Rows rows)
      : input_(input),
        rows_(rows),
        activations_(input.contains(Encoding::kCodes)),
        weights_(input.contains(Encoding::kCodes)) {}

  void Compute(const Segment& segment, Int first_column) const {
    std::vector<Floats> patches;
    patches.reserve(segment.matrices.size());
    for (const Matrix& matrix : segment.matrices) {
      patches.push_back(Read(Multiply(matrix, first_column)));
    }
    // A loop, so that the epilogue's code appears once.
    const Int first_row = rows_.first + row_patch_ * kPatch;
    For(0, Min(rows_.count - first_row, kPatch), 1, [&](Int i) {
      std::vector<Floats> products = patches;
      for (Floats& product : products) product = SelectRow(product, i);
      const Cells cells{first_row + i, first_column + column_patch_ * kPatch, kPatch,
                        WidthOf(segment)};
      Evaluate(segment.epilogue, cells, true, products);
    });
  }

 private:
  // Returns the thread's patch, row by row.
  Locals Multiply(const Matrix& matrix, Int first_column) const {
    const int pieces = WeightRow::Pieces(matrix);
    const WeightRow own_weights(matrix, first_column + Stage::OwnLine());
    const Int own_row = rows_.Clamp(rows_.first + Stage::OwnLine());
    Locals sums(kPatch * kPatch);
    For(0, pieces, kStagePieces, [&](Int first) {
      const Int own_piece = Min(first + Stage::OwnPiece(), pieces - 1);
      const Piece weights = own_weights.Load(own_piece);
      const Piece activations = input_.at(PieceEncoding(matrix.form)).Load(own_row, own_piece);
      Barrier();
      weights_.Store(weights);
      activations_.Store(activations);
      Barrier();
      If(rows_.first + row_patch_ * kPatch < rows_.count, [&] {
        For(0, Min(pieces - first, kStagePieces), 1,
            [&](Int piece) { AddPiece(matrix.form, piece, sums); });
      });
    });
    return sums;
  }

  void AddPiece(const WeightForm& form, Int piece, Locals& sums) const {
    std::vector<Piece> weights(kPatch);
    for (int j = 0; j < kPatch; ++j) {
      weights[j] = weights_.Load(piece, column_patch_, j, form.coded());
    }
    for (int i = 0; i < kPatch; ++i) {
      const Piece activations = activations_.Load(piece, row_patch_, i, form.coded());
      for (int j = 0; j < kPatch; ++j) {
        Local& sum = sums[i * kPatch + j];
        sum = AddProduct(form, weights[j], activations, sum);
      }
    }
  }

  const ActivationsByEncoding& input_;
  Rows rows_;
  Stage activations_;
  Stage weights_;
  Int row_patch_ = Thread() / kPatches;
  Int column_patch_ = Thread() % kPatches;
};

}  // namespace

void AddTiledMatmul(const MatmulTask& task, const ActivationsByEncoding& input, StepRange range,
                    Lowering& lowering) {
  const KernelSpec spec{.name = "matmul",
                        .range = range,
                        .blocks = CountBlocks(task, kTile),
                        .rows_per_block = kTile};
  lowering.AddKernel(spec, [&](Rows rows) {
    const Tile tile(input, rows);
    InOwnSegment(task, kTile,
                 [&](const Segment& segment, Int column) { tile.Compute(segment, column); });
  });
}

}  // namespace llmc::simt
