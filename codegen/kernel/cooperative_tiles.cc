#include "codegen/kernel/cooperative_tiles.h"

#include "codegen/kernel/control.h"

namespace llmc::simt {
namespace {

constexpr int kElementBytes = 4 * kVectorLanes;
constexpr int kHalvesPerElement = 2 * kVectorLanes;
// The elements between rows of a tile in shared memory. Odd numbers spread them over the banks.
constexpr int kFactorPitch = kTileColumns / kHalvesPerElement + 1;
constexpr int kSumsPitch = kTileColumns / kVectorLanes + 1;

// A left factor and sums are a row of matrices. A right factor is [depth][column] of them.
class CooperativeTiles final : public Tiles {
 public:
  explicit CooperativeTiles(int side)
      : Tiles(side),
        parts_(kTileColumns / side),
        exchange_(Team::WholeBlock().size() / Team::Subgroup().size() * side * kSumsPitch,
                  kVectorLanes),
        start_(Team::Subgroup().index() * (side * kSumsPitch)) {}

  Int OwnColumn(int i) const override { return OwnQuarter() * kHalvesPerElement + i; }

  Factor Left(const std::vector<Ints>& octets) const override {
    Exchange([&] {
      for (int i = 0; i < own_rows(); ++i) {
        exchange_.Store(start_ + OwnRow(i) * kFactorPitch + OwnQuarter(), octets[i]);
      }
    });
    Factor factor(parts_);
    for (int depth = 0; depth < parts_; ++depth) {
      factor[depth] =
          Load(Op::kLoadRows, MatrixUse::kLeft, {exchange_, start_, kFactorPitch}, 0, depth);
    }
    return factor;
  }

  Factor RightAlongDepth(const Lines& lines) const override {
    Factor factor(parts_ * parts_);
    for (int i = 0; i < factor.size(); ++i) {
      factor[i] = Load(Op::kLoadColumns, MatrixUse::kRight, lines, i % parts_, i / parts_);
    }
    return factor;
  }

  Factor RightAcrossDepth(const Lines& lines) const override {
    Factor factor(parts_ * parts_);
    for (int i = 0; i < factor.size(); ++i) {
      factor[i] = Load(Op::kLoadRows, MatrixUse::kRight, lines, i / parts_, i % parts_);
    }
    return factor;
  }

  Sums Zeros() const override {
    Sums sums(parts_);
    for (int& variable : sums) {
      variable = Builder::Current().AddVariable({Storage::kLocal, TypeOf(MatrixUse::kSums)});
      StoreLocal(variable, ComputeSums({.op = Op::kCompose, .operands = {Float(0).id()}}));
    }
    return sums;
  }

  void MultiplyAdd(const Factor& left, const Factor& right, const Sums& sums) const override {
    for (int column = 0; column < parts_; ++column) {
      ValueId sum = LoadLocal(sums[column]);
      for (int depth = 0; depth < parts_; ++depth) {
        sum = ComputeSums({.op = Op::kMultiplyMatrices,
                           .operands = {left[depth], right[depth * parts_ + column], sum}});
      }
      StoreLocal(sums[column], sum);
    }
  }

  // Each row's factor is spread along that row of one matrix.
  void ScaleRows(const Floats& factors, const std::vector<Sums>& tiles) const override {
    Exchange([&] {
      for (int i = 0; i < own_rows(); ++i) {
        exchange_.Store(start_ + OwnRow(i) * kSumsPitch + OwnQuarter(),
                        Ints(kVectorLanes, BitsOf(factors[i])));
      }
    });
    const ValueId spread =
        Load(Op::kLoadRows, MatrixUse::kSums, {exchange_, start_, kSumsPitch}, 0, 0);
    for (const Sums& sums : tiles) {
      for (const int part : sums) {
        StoreLocal(part, ComputeSums({.op = Op::kMul, .operands = {LoadLocal(part), spread}}));
      }
    }
  }

  std::vector<Floats> Cells(const Sums& sums) const override {
    Exchange([&] {
      for (int column = 0; column < parts_; ++column) {
        const Int element = start_ + column * rows() / kVectorLanes;
        Builder::Current().Append({.op = Op::kStoreRows,
                                   .operands = {element.id(), LoadLocal(sums[column])},
                                   .immediate = kSumsPitch,
                                   .target = exchange_.variable()});
      }
    });
    std::vector<Floats> cells(own_rows());
    for (int i = 0; i < own_rows(); ++i) {
      for (int half = 0; half < 2; ++half) {
        for (const Int word :
             exchange_.Load(start_ + OwnRow(i) * kSumsPitch + OwnQuarter() * 2 + half)) {
          cells[i].push_back(FloatFromBits(word));
        }
      }
    }
    return cells;
  }

 private:
  Type TypeOf(MatrixUse use) const { return {Scalar::kFloat, rows(), use}; }

  ValueId ComputeSums(const Statement& statement) const {
    return Builder::Current().Compute(TypeOf(MatrixUse::kSums), statement);
  }

  // The matrix that is that many sides down the lines, and along them.
  ValueId Load(Op op, MatrixUse use, const Lines& lines, int down, int along) const {
    const Int element =
        lines.first + (down * lines.pitch * rows() + along * rows() / kHalvesPerElement);
    return Builder::Current().Compute(TypeOf(use), {.op = op,
                                                    .operands = {element.id()},
                                                    .immediate = lines.pitch,
                                                    .target = lines.array.variable()});
  }

  // Stores to the subgroup's part of the exchange, once its last contents have been read.
  static void Exchange(absl::FunctionRef<void()> store) {
    Builder::Current().Append({.op = Op::kSubgroupBarrier});
    store();
    Builder::Current().Append({.op = Op::kSubgroupBarrier});
  }

  int parts_;
  Shared<Int> exchange_;
  Int start_;
};

}  // namespace

std::unique_ptr<Tiles> MakeCooperativeTiles(int side) {
  return std::make_unique<CooperativeTiles>(side);
}

int CooperativeSharedBytes(int side) { return side * kSumsPitch * kElementBytes; }

}  // namespace llmc::simt
