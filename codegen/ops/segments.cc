#include "codegen/ops/segments.h"

#include "absl/algorithm/container.h"
#include "base/arithmetic.h"
#include "codegen/kernel/control.h"

namespace llmc::simt {

std::vector<Matrix> MatricesOf(const MatmulTask& task) {
  std::vector<Matrix> matrices;
  for (const Segment& segment : task.segments) {
    matrices.insert(matrices.end(), segment.matrices.begin(), segment.matrices.end());
  }
  return matrices;
}

std::vector<bool> KindsOf(const std::vector<Matrix>& matrices) {
  std::vector<bool> kinds;
  for (const Matrix& matrix : matrices) {
    if (!absl::c_contains(kinds, matrix.form.coded())) kinds.push_back(matrix.form.coded());
  }
  return kinds;
}

int CountBlocks(const MatmulTask& task, int columns_per_block) {
  int blocks = 0;
  for (const Segment& segment : task.segments) {
    blocks += CeilDiv(WidthOf(segment), columns_per_block);
  }
  return blocks;
}

void InOwnSegment(const MatmulTask& task, int columns_per_block,
                  absl::FunctionRef<void(const Segment&, Int)> body) {
  int first = 0;
  for (const Segment& segment : task.segments) {
    const int blocks = CeilDiv(WidthOf(segment), columns_per_block);
    If(first <= Block() && Block() < first + blocks,
       [&] { body(segment, (Block() - first).Within(0, blocks - 1) * columns_per_block); });
    first += blocks;
  }
}

}  // namespace llmc::simt
