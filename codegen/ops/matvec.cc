// Matmul for few rows, where all that counts is streaming the weights.

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/matmul.h"
#include "codegen/ops/prologue.h"
#include "codegen/ops/segments.h"
#include "codegen/ops/streamed_products.h"

namespace llmc::simt {
namespace {

constexpr int kHandful = 8;
// Shared memory that staging leaves to the reductions.
constexpr int kReductionBytes = 2048;

// One row of activations in shared memory, in the encodings that the task needs. A deep row passes
// through it a slice at a time.
class StagedRow {
 public:
  StagedRow(const MatmulTask& task, int shared_bytes) {
    const std::vector<bool> kinds = KindsOf(MatricesOf(task));
    int bytes_per_round = 0;
    for (const bool coded : kinds) {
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
    row.ForEachOctet(first_column, columns, Block() == 0,
                     [&](const Cells& cells, const Floats& values) {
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

KernelSpec MatvecSpec(const MatmulTask& task, StepRange range, int rows_per_block) {
  return {.name = absl::StrCat("matvec", rows_per_block),
          .range = range,
          .blocks = StreamedProducts::Blocks(task),
          .rows_per_block = rows_per_block};
}

}  // namespace

void AddFusedMatvec(const MatmulTask& task, Lowering& lowering) {
  lowering.AddKernel(MatvecSpec(task, {1, 1}, 1), [&](Rows rows) {
    const StagedRow staged(task, lowering.capabilities().shared_bytes - kReductionBytes);
    StreamedProducts products(task, rows, 1);
    const int depth = PaddedDepth(*task.prologue);
    For(0, depth, staged.columns(), [&](Int first) {
      const Slice slice{first, Min(depth - first, staged.columns())};
      // The first weights arrive while the prologue runs.
      products.Start(slice);
      staged.Fill(PrologueRow(*task.prologue, rows.first), slice.first, slice.columns);
      Barrier();
      products.Accumulate(slice, [&](int, Int piece, const WeightForm& form) {
        return staged.Load(piece, form.coded());
      });
      if (staged.columns() < depth) Barrier();
    });
    products.Finish();
  });
}

void AddMatvec(const MatmulTask& task, const ActivationsByEncoding& input, StepRange range,
               Lowering& lowering) {
  lowering.AddKernel(MatvecSpec(task, range, kHandful), [&](Rows rows) {
    StreamedProducts products(task, rows, kHandful);
    const Slice whole{0, PaddedDepth(*task.prologue)};
    products.Start(whole);
    products.Accumulate(whole, [&](int row, Int piece, const WeightForm& form) {
      return input.at(PieceEncoding(form)).Load(rows.Clamp(rows.first + row), piece);
    });
    products.Finish();
  });
}

}  // namespace llmc::simt
