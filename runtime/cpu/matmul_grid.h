// How a matmul is cut into the items that threads take.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "runtime/cpu/kernels/elementwise.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

int64_t PanelBytes(const Matrix& matrix);

// The rows of all the segments are lined up and cut into equal strips, and the tokens into blocks.
// An item is a strip of a block, and neighboring items share their block.
class MatmulGrid {
 public:
  // The most values in a tile, whose columns count in whole panels.
  static constexpr int kMaxTileValues = 2 * kMaxStripTokens * kGroupPanels * kPanelRows;

  MatmulGrid(const MatmulTask& task, int tokens, int threads);

  int items() const { return blocks_ * strips_; }

  // Calls visit(segment, tile) for each segment that an item has a part of.
  void ForEachTile(int item, const auto& visit) const {
    const int first_token = FirstTokenOf(item / strips_);
    const int tokens = FirstTokenOf(item / strips_ + 1) - first_token;
    // Counted from the start of each segment in turn.
    int64_t first_unit = item % strips_ * units_ / strips_;
    int64_t end_unit = (item % strips_ + 1) * units_ / strips_;
    for (const Segment& segment : task_.segments) {
      const int64_t first = std::max<int64_t>(first_unit * kUnitRows, 0);
      const int64_t end = std::min<int64_t>(end_unit * kUnitRows, segment.matrices[0].rows);
      if (first < end)
        visit(segment, Tile{first_token, tokens, first, static_cast<int>(end - first)});
      first_unit -= UnitsOf(segment);
      end_unit -= UnitsOf(segment);
    }
  }

 private:
  // Strips are whole units.
  static constexpr int kUnitRows = kWholeTilePanels * kPanelRows;
  static int UnitsOf(const Segment& segment) {
    return CeilDiv(segment.matrices[0].rows, kUnitRows);
  }

  int FirstTokenOf(int block) const;
  int WidestStripUnits() const;

  const MatmulTask& task_;
  int tokens_;
  int blocks_;
  int64_t units_ = 0;
  int strips_;
};

}  // namespace llmc::cpu
