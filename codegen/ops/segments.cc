#include "codegen/ops/segments.h"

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

BlockShares::BlockShares(const std::vector<Segment>& segments, int columns_per_block) {
  for (const Segment& segment : segments) Add(CeilDiv(WidthOf(segment), columns_per_block));
}

BlockShares::BlockShares(const std::vector<Matrix>& matrices, int columns_per_block) {
  for (const Matrix& matrix : matrices) Add(CeilDiv(matrix.rows, columns_per_block));
}

void BlockShares::Add(int blocks) {
  const int first = parts_.empty() ? 0 : parts_.back().end_block;
  parts_.push_back({static_cast<int>(parts_.size()), first, first + blocks});
}

void BlockShares::InOwnPart(Int block, absl::FunctionRef<void(int, Int)> body) const {
  InOwnGroup(
      block, [](int, int) { return false; },
      [&](const BlockShares& part, Int own) {
        body(part.first_part(), own - part.parts_[0].first_block);
      });
}

void BlockShares::InOwnGroup(Int block, absl::FunctionRef<bool(int, int)> alike,
                             absl::FunctionRef<void(const BlockShares&, Int)> body) const {
  for (auto first = parts_.begin(), end = first; first != parts_.end(); first = end) {
    do ++end;
    while (end != parts_.end() && alike(first->index, end->index));
    const int end_block = end[-1].end_block;
    If(first->first_block <= block && block < end_block, [&] {
      body(BlockShares(std::vector<Part>(first, end)),
           block.Within(first->first_block, end_block - 1));
    });
  }
}

}  // namespace llmc::simt
