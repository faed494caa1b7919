// Matmul for many rows without tensor cores. A block owns a tile of 64 rows by 64 columns, and each
// of its threads 4 by 4 of them in registers. Both factors pass through shared memory a stretch at
// a time, the weights already unpacked.

#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/ops/multipliers.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

constexpr int kTile = 64;
constexpr int kPatch = 4;
constexpr int kPatches = kTile / kPatch;
static_assert(kPatches * kPatches == kBlockThreads && kTile * kQuarters == kBlockThreads);

// A stretch of one factor's 64 lines: rows of the input, or of the weights. Each thread brings a
// piece.
class Stage {
 public:
  static Int OwnLine() { return Thread() / kQuarters; }

  void Store(const Piece& piece) const {
    const Int index = OwnQuarter() * kPitch + OwnLine();
    words_.Store(index, absl::MakeSpan(piece.words).first(kVectorLanes));
    words_.Store(index + kPieces, absl::MakeSpan(piece.words).last(kVectorLanes));
    if (!piece.factors.empty()) factors_.Store(index, piece.factors);
  }

  Piece Load(Int quarter, Int line, bool coded) const {
    const Int index = quarter * kPitch + line;
    Piece piece{words_.Load(index)};
    for (const Int word : words_.Load(index + kPieces)) piece.words.push_back(word);
    if (coded) piece.factors = factors_.Load(index);
    return piece;
  }

 private:
  // The padding spreads the stores of eight consecutive threads over all banks.
  static constexpr int kPitch = kTile + 2;
  static constexpr int kPieces = kQuarters * kPitch;

  Shared<Int> words_{2 * kPieces,
                     kVectorLanes};  // The first halves of all pieces, then the second.
  Shared<Float> factors_{kPieces, kPieceFactors};
};

// A thread has neighbouring rows, so that whole subgroups skip those that the step lacks, and every
// 16th column, so that neighbouring threads load and store side by side.
class ScalarTile {
 public:
  explicit ScalarTile(Rows rows) : rows_(rows) {}

  void Multiply(const Product& product, Int block) const {
    const WeightRow own_weights(product.matrix,
                                block * (kTile / kPanelRows) + Stage::OwnLine() / kPanelRows,
                                Stage::OwnLine() % kPanelRows, OwnQuarter());
    const Int own_row = rows_.Clamp(rows_.first + Stage::OwnLine());
    const Bool has_rows = rows_.first + first_row_ < rows_.count;
    Locals sums(kPatch * kPatch);
    For(0, StretchesOf(product.matrix), 1, [&](Int stretch) {
      const Piece weights = own_weights.Unpack(own_weights.Fetch(stretch), stretch);
      const Piece activations =
          product.input->LoadPiece(own_row, stretch * kQuarters + OwnQuarter());
      Barrier();
      weights_.Store(weights);
      activations_.Store(activations);
      Barrier();
      If(has_rows, [&] {
        For(0, kQuarters, 1, [&](Int quarter) { AddPiece(product.matrix.form, quarter, sums); });
      });
    });
    If(has_rows, [&] {
      for (int i = 0; i < sums.size(); ++i) {
        const Int row = rows_.first + first_row_ + i / kPatch;
        Global<Float>(product.operand)
            .Store(row * product.columns + Block() * kTile + OwnColumn(i % kPatch), {sums[i]});
      }
    });
  }

 private:
  static Int OwnColumn(int j) { return Thread() % kPatches + j * kPatches; }

  void AddPiece(const WeightForm& form, Int quarter, Locals& sums) const {
    std::vector<Piece> weights(kPatch);
    for (int j = 0; j < kPatch; ++j)
      weights[j] = weights_.Load(quarter, OwnColumn(j), form.coded());
    for (int i = 0; i < kPatch; ++i) {
      const Piece activations = activations_.Load(quarter, first_row_ + i, form.coded());
      for (int j = 0; j < kPatch; ++j) {
        Local& sum = sums[i * kPatch + j];
        sum = AddProduct(form, weights[j], activations, sum);
      }
    }
  }

  Rows rows_;
  Stage activations_;
  Stage weights_;
  Int first_row_ = Thread() / kPatches * kPatch;
};

}  // namespace

Products AddScalarProducts(const std::vector<Matrix>& matrices, ProductSteps steps) {
  Products products = AddProducts(matrices, InputFormat::OfPieces, kTile, 1, steps);
  const BlockShares shares(matrices, kTile);
  const KernelSpec spec{
      .name = "matmul", .range = steps.range, .blocks = shares.blocks(), .rows_per_block = kTile};
  steps.lowering.AddKernel(spec, [&](Rows rows) {
    const ScalarTile tile(rows);
    shares.InOwnPart(Block(), [&](int index, Int block) { tile.Multiply(products[index], block); });
  });
  return products;
}

}  // namespace llmc::simt
