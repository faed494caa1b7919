// One launch serves all segments, or all matrices, of a matmul: each takes a range of its blocks.
#pragma once

#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// The columns of the products.
inline int WidthOf(const Segment& segment) { return segment.matrices[0].rows; }

std::vector<Matrix> MatricesOf(const MatmulTask& task);

// Deals out blocks to parts of those widths.
class BlockShares {
 public:
  BlockShares(const std::vector<Segment>& segments, int columns_per_block);
  BlockShares(const std::vector<Matrix>& matrices, int columns_per_block);

  int blocks() const { return parts_.back().end_block - parts_.front().first_block; }
  int first_part() const { return parts_.front().index; }
  int FirstBlockOf(int part) const { return parts_[part - first_part()].first_block; }

  // Records `body` for each part, to run where `block` is one of its own. It is given the part's
  // index, and the block's index within the part.
  void InOwnPart(Int block, absl::FunctionRef<void(int, Int)> body) const;
  // The same for each group of neighbouring parts that are alike, and so can share code. `body` is
  // given the group's shares, and `block` again.
  void InOwnGroup(Int block, absl::FunctionRef<bool(int, int)> alike,
                  absl::FunctionRef<void(const BlockShares&, Int)> body) const;

 private:
  struct Part {
    int index;
    int first_block;
    int end_block;
  };

  explicit BlockShares(std::vector<Part> parts) : parts_(std::move(parts)) {}
  void Add(int blocks);

  std::vector<Part> parts_;
};

}  // namespace llmc::simt
