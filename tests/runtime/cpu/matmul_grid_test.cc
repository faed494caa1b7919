#include "runtime/cpu/matmul_grid.h"

#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/cpu/invocation.h"

namespace llmc::cpu {
namespace {

MatmulTask TaskWithRows(const std::vector<int>& segment_rows) {
  MatmulTask task;
  for (const int rows : segment_rows) {
    Matrix& matrix = task.segments.emplace_back().matrices.emplace_back();
    matrix.form = kF16Form;
    matrix.rows = rows;
    matrix.columns = 32;
  }
  return task;
}

void ExpectEachProductOnce(const MatmulTask& task, int tokens, int threads) {
  std::vector<std::vector<uint8_t>> visits;
  visits.reserve(task.segments.size());
  for (const Segment& segment : task.segments) {
    visits.emplace_back(tokens * segment.matrices[0].rows);
  }
  const MatmulGrid grid(task, tokens, threads);
  for (int item = 0; item < grid.items(); ++item) {
    grid.ForEachTile(item, [&](const Segment& segment, const Tile& tile) {
      ASSERT_LE(tile.rows, kMaxStripTokens);
      ASSERT_LE(tile.columns, Workspace::kRegisterFloats);
      ASSERT_LE(tile.rows * RoundUp(tile.columns, kPanelRows), MatmulGrid::kMaxTileValues);
      ASSERT_EQ(tile.first_column % kPanelRows, 0);
      std::vector<uint8_t>& own = visits[&segment - task.segments.data()];
      for (int row = tile.first_row; row < tile.first_row + tile.rows; ++row) {
        for (int i = 0; i < tile.columns; ++i) {
          ++own.at(row * segment.matrices[0].rows + tile.first_column + i);
        }
      }
    });
  }
  for (const auto& own : visits) EXPECT_TRUE(own == std::vector<uint8_t>(own.size(), 1));
}

TEST(MatmulGridTest, CoversEachProductOnceInTilesThatFit) {
  for (const auto& rows : std::vector<std::vector<int>>{{1}, {2100}, {600, 17, 200}}) {
    for (const int tokens : {1, 8, 17, 100, kMaxStripTokens, kMaxStripTokens + 1, 397, 512}) {
      for (const int threads : {1, 2, 7, 1024}) {
        SCOPED_TRACE(testing::Message() << tokens << " tokens, " << threads << " threads");
        ExpectEachProductOnce(TaskWithRows(rows), tokens, threads);
      }
    }
  }
}

}  // namespace
}  // namespace llmc::cpu
