// Matmul through the target's library: one GemmCall for each matrix, then one kernel for all the
// epilogues.

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/expression.h"
#include "codegen/ops/matmul.h"
#include "codegen/ops/segments.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

int PaddedRows(const Matrix& matrix) { return RoundUp(matrix.rows, kPanelRows); }

// Decodes a coded matrix to f16, a piece to a thread, and returns the scratch that holds it.
int AddExpansion(const Matrix& matrix, StepRange range, Lowering& lowering) {
  constexpr int kWords = kCodedPieceColumns / 2;
  const int row_pieces = WeightRow::Pieces(matrix);
  const int pieces = PaddedRows(matrix) * row_pieces;
  const int expanded = lowering.AddScratch("f16 weights", uint64_t{4} * kWords * pieces, 0);
  const KernelSpec spec{.name = "expand",
                        .range = range,
                        .blocks = CeilDiv(pieces, kBlockThreads),
                        .rows_per_block = kMaxStepTokens};
  lowering.AddKernel(spec, [&](Rows) {
    const Int index = Block() * kBlockThreads + Thread();
    If(index < pieces, [&] {
      const Piece piece = WeightRow(matrix, index / row_pieces).Load(index % row_pieces);
      Global<Int>(expanded).Store(index * kWords,
                                  Narrow(Encoding::kF16, Decode(matrix.form, piece)));
    });
  });
  return expanded;
}

// Returns the scratch that holds the product, in rows of PaddedRows(matrix).
int AddGemm(const Matrix& matrix, const Activations& input, StepRange range, Lowering& lowering) {
  const int weights = matrix.form.coded() ? AddExpansion(matrix, range, lowering) : matrix.operand;
  const int product = lowering.AddScratch("product", 0, sizeof(float) * PaddedRows(matrix));
  const GemmCall call{.encoding = static_cast<uint8_t>(GemmEncoding(matrix.form)),
                      .depth = input.depth(),
                      .width = PaddedRows(matrix)};
  lowering.AddGemm(range, call, {input.operand(), weights, product});
  return product;
}

}  // namespace

void AddGemms(const MatmulTask& task, const ActivationsByEncoding& input, StepRange range,
              Lowering& lowering) {
  absl::flat_hash_map<int, int> product_of;  // By the matrix's operand.
  for (const Matrix& matrix : MatricesOf(task)) {
    product_of[matrix.operand] =
        AddGemm(matrix, input.at(GemmEncoding(matrix.form)), range, lowering);
  }

  constexpr int kColumns = kBlockThreads * kVectorLanes;
  const KernelSpec spec{.name = "epilogue", .range = range, .blocks = CountBlocks(task, kColumns)};
  lowering.AddKernel(spec, [&](Rows rows) {
    InOwnSegment(task, kColumns, [&](const Segment& segment, Int first_column) {
      const Int column = first_column + Thread() * kVectorLanes;
      std::vector<Floats> products;
      for (const Matrix& matrix : segment.matrices) {
        const Cells padded{rows.first, column, kVectorLanes, PaddedRows(matrix)};
        const Float scale = input.at(GemmEncoding(matrix.form)).Scale(rows.first);
        for (Float& value : products.emplace_back(padded.Load(product_of.at(matrix.operand)))) {
          value = value * scale;
        }
      }
      Evaluate(segment.epilogue, {rows.first, column, kVectorLanes, WidthOf(segment)}, true,
               products);
    });
  });
}

}  // namespace llmc::simt
