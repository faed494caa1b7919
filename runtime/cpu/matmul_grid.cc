#include "runtime/cpu/matmul_grid.h"

#include <numeric>

#include "runtime/cpu/invocation.h"

namespace llmc::cpu {
namespace {

// Long enough to stream from memory at full speed, and short enough for threads to end together.
constexpr int64_t kStripBytes = 256 << 10;

}  // namespace

int64_t PanelBytes(const Matrix& matrix) {
  return WeightLayout(matrix.form, WeightOrder::kLanes, matrix.rows, matrix.columns).panel_bytes();
}

MatmulGrid::MatmulGrid(const MatmulTask& task, int tokens, int threads)
    : task_(task), tokens_(tokens), blocks_(CeilDiv(tokens, kMaxStripTokens)) {
  for (const Segment& segment : task.segments) units_ += UnitsOf(segment);
  // The threads get equal numbers of items.
  const int multiple = threads / std::gcd(threads, blocks_);
  strips_ = std::min<int64_t>(RoundUp(CeilDiv(units_, WidestStripUnits()), multiple), units_);
}

// The blocks are about equal, so that none has too few tokens to repay unpacking the weights.
int MatmulGrid::FirstTokenOf(int block) const {
  const int tiles = CeilDiv(tokens_, kWholeTileTokens);
  return std::min(CeilDiv(block * tiles, blocks_) * kWholeTileTokens, tokens_);
}

int MatmulGrid::WidestStripUnits() const {
  // The first block is the largest.
  const int64_t fitting =
      std::min(kMaxTileValues / FirstTokenOf(1), Workspace::kRegisterFloats) / kPanelRows;
  const int64_t wanted = kStripBytes / PanelBytes(task_.segments[0].matrices[0]);
  const int64_t groups = std::max<int64_t>(std::min(fitting, wanted) / kGroupPanels, 1);
  return groups * kGroupPanels / kWholeTilePanels;
}

}  // namespace llmc::cpu
