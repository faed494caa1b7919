#include "codegen/ops/matmul.h"

#include "codegen/ops/segments.h"

namespace llmc::simt {
namespace {

constexpr int kMaxMatvecRows = 16;
// Expanding coded weights costs the same for any number of rows, so it must be shared by many.
constexpr int kMaxRowsWithoutExpansion = 64;
// A matrix with more rows is a vocabulary. Its expansion would dwarf the rest of the arena, for
// steps that ask for many rows of logits, which are rare.
constexpr int kMaxExpandedRows = 1 << 16;

// The most rows that the task's own kernels serve. GemmCalls take the rest.
int MaxKernelRows(const MatmulTask& task, const GpuCapabilities& capabilities) {
  if (!capabilities.has_gemm) return kMaxStepTokens;
  int rows = kMaxMatvecRows;
  for (const Matrix& matrix : MatricesOf(task)) {
    if (!matrix.form.coded()) continue;
    if (matrix.rows > kMaxExpandedRows) return kMaxStepTokens;
    rows = kMaxRowsWithoutExpansion;
  }
  return rows;
}

ActivationsByEncoding AddInput(const MatmulTask& task, Encoding (*encoding_for)(const WeightForm&),
                               StepRange range, Lowering& lowering) {
  ActivationsByEncoding input;
  for (const Matrix& matrix : MatricesOf(task)) {
    const Encoding encoding = encoding_for(matrix.form);
    input.try_emplace(encoding, *task.prologue, encoding, range, lowering);
  }
  return input;
}

}  // namespace

void Lower(const MatmulTask& task, Lowering& lowering) {
  AddFusedMatvec(task, lowering);

  // For several rows, a prologue in every block would read more bytes than the weights have.
  const int kernel_rows = MaxKernelRows(task, lowering.capabilities());
  const ActivationsByEncoding pieces = AddInput(task, PieceEncoding, {2, kernel_rows}, lowering);
  AddMatvec(task, pieces, {2, kMaxMatvecRows}, lowering);
  if (kernel_rows > kMaxMatvecRows) {
    AddTiledMatmul(task, pieces, {kMaxMatvecRows + 1, kernel_rows}, lowering);
  }

  if (kernel_rows < kMaxStepTokens) {
    const StepRange range{kernel_rows + 1, kMaxStepTokens};
    AddGemms(task, AddInput(task, GemmEncoding, range, lowering), range, lowering);
  }
}

}  // namespace llmc::simt
