// The validation layers cannot see what kernels reach through device addresses, so barriers are
// checked here.
#include "runtime/vulkan/schedule.h"

#include <vector>

#include "gtest/gtest.h"
#include "runtime/plan/step.h"
#include "runtime/vulkan/blocks.h"

namespace llmc::vulkan {
namespace {

class ScheduleTest : public testing::Test {
 protected:
  int Place(Space space, uint64_t offset, uint64_t bytes) {
    memory.buffers.push_back({space, offset, bytes});
    return memory.buffers.size() - 1;
  }

  Launch& Add(const std::vector<int>& read, const std::vector<int>& written) {
    Launch& launch = plan.launches.emplace_back();
    launch.min_rows = 1;
    launch.max_rows = kMaxStepTokens;
    for (const std::vector<int>* buffers : {&read, &written}) {
      for (const int buffer : *buffers) {
        launch.arguments.emplace_back().buffer = buffer;
        launch.arguments.back().written = buffers == &written;
      }
    }
    return launch;
  }

  std::vector<int> WaitingLaunches(RowCounts rows = {1, 1}) const {
    std::vector<int> waiting;
    for (const Submission& submission : ScheduleStep(plan, memory, {rows})) {
      for (const Dispatch& dispatch : submission) {
        if (dispatch.waits) waiting.push_back(dispatch.launch);
      }
    }
    return waiting;
  }

  Plan plan;
  MemoryLayout memory;
  const int a = Place(Space::kArena, 0, 256);
  const int b = Place(Space::kArena, 256, 256);
  const int c = Place(Space::kArena, 512, 256);
};

TEST_F(ScheduleTest, IndependentLaunchesShareOneBarrier) {
  Add({}, {a});
  Add({a}, {b});
  Add({a}, {c});
  Add({b}, {Place(Space::kState, 0, 1024)});
  Add({c}, {});
  EXPECT_EQ(WaitingLaunches(), (std::vector{1, 3}));
}

TEST_F(ScheduleTest, WaitsBeforeOverwritingWhatIsReadOrWritten) {
  Add({a}, {b});
  Add({}, {a});
  Add({}, {a});
  EXPECT_EQ(WaitingLaunches(), (std::vector{1, 2}));
}

TEST_F(ScheduleTest, WaitsWhenAnotherBufferReusesTheBytes) {
  Add({b}, {});
  Add({}, {c});
  Add({}, {Place(Space::kArena, 0, 257)});
  EXPECT_EQ(WaitingLaunches(), (std::vector{2}));
}

TEST_F(ScheduleTest, IgnoresLaunchesForOtherRowCounts) {
  Add({}, {a}).min_rows = 2;
  Add({a}, {b}).extent = Extent::kOutputs;
  EXPECT_EQ(ScheduleStep(plan, memory, {{1, 1}}), (std::vector<Submission>{{{1, false}}}));
  EXPECT_EQ(ScheduleStep(plan, memory, {{2, 0}}), (std::vector<Submission>{{{0, false}}}));
  EXPECT_EQ(WaitingLaunches({2, 1}), (std::vector{1}));
}

TEST_F(ScheduleTest, CutsLongStepsAndKeepsTheirBarriers) {
  const int weights = Place(Space::kWeights, 0, kWorkPerSubmission / kMaxStepTokens / 2);
  for (int layer = 0; layer < 3; ++layer) Add({weights}, {a});
  EXPECT_EQ(ScheduleStep(plan, memory, {{1, 1}}).size(), 1);
  EXPECT_EQ(ScheduleStep(plan, memory, {{kMaxStepTokens, 1}}),
            (std::vector<Submission>{{{0, false}, {1, true}}, {{2, true}}}));
}

std::vector<std::vector<int>> BuffersByBlock(const std::vector<Placement>& buffers,
                                             uint64_t most_bytes) {
  std::vector<std::vector<int>> groups;
  for (const Block& block : SplitIntoBlocks({.buffers = buffers}, most_bytes)) {
    groups.push_back(block.buffers);
  }
  return groups;
}

TEST(BlocksTest, SplitsBetweenBuffersAndBetweenSpaces) {
  EXPECT_EQ(BuffersByBlock({{Space::kWeights, 1024, 500},
                            {Space::kState, 0, 256},
                            {Space::kWeights, 0, 512},
                            {Space::kWeights, 512, 300},
                            {Space::kArena, 0, 0}},
                           1024),
            (std::vector<std::vector<int>>{{2, 3}, {0}, {1}}));
}

TEST(BlocksTest, KeepsOverlappingBuffersTogether) {
  EXPECT_EQ(BuffersByBlock({{Space::kArena, 0, 1024},
                            {Space::kArena, 256, 256},
                            {Space::kArena, 768, 512},
                            {Space::kArena, 1280, 256}},
                           512),
            (std::vector<std::vector<int>>{{0, 1, 2}, {3}}));
}

}  // namespace
}  // namespace llmc::vulkan
