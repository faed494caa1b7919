// The conformance suite puts compiled models through the checker.
#include "runtime/plan/overlap.h"

#include "runtime/plan/step.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using testing::ElementsAre;

Argument Reads(int buffer) { return {.buffer = buffer}; }
Argument Writes(int buffer) { return {.buffer = buffer, .written = true}; }
Argument Early(Argument argument) {
  argument.early = true;
  return argument;
}

class OverlapTest : public testing::Test {
 protected:
  int Place(const std::string& name, Space space, uint64_t offset, uint64_t bytes = 256) {
    plan_.buffers.emplace_back().name = name;
    memory_.buffers.push_back({space, offset, bytes});
    return plan_.buffers.size() - 1;
  }

  Launch& Add(const std::string& name, const std::vector<Argument>& arguments) {
    Launch& launch = plan_.launches.emplace_back(
        Launch{.name = name, .min_rows = 1, .max_rows = kMaxStepTokens, .arguments = arguments});
    launch.call.Set(KernelCall{});
    return launch;
  }

  absl::StatusOr<std::vector<int>> Overlapping(StepShape shape = {{1, 1}}) const {
    return OverlappingLaunches(plan_, memory_, shape);
  }

  Plan plan_;
  MemoryLayout memory_{.limits = {.rows = {kMaxStepTokens, 4}}};
  const int step_ = Place("step", Space::kStep, 0);
  const int weights_ = Place("weights", Space::kWeights, 0);
  const int a_ = Place("a", Space::kArena, 0);
  const int b_ = Place("b", Space::kArena, 256);
};

TEST_F(OverlapTest, TheWaitOrdersEverythingAfterIt) {
  Add("first", {Early(Reads(step_)), Writes(a_)});
  Add("second", {Early(Reads(step_)), Early(Reads(weights_)), Reads(a_), Writes(b_)});
  Add("third", {Early(Reads(weights_)), Reads(b_), Writes(a_)});
  EXPECT_THAT(Overlapping().value(), ElementsAre(1, 2));
}

TEST_F(OverlapTest, CatchesAnEarlyReadHoweverLongAgoTheWriterStarted) {
  Add("writer", {Writes(a_)});
  for (int i = 0; i < 5; ++i) Add("between", {Writes(b_)});
  Add("reader", {Early(Reads(a_))});
  EXPECT_THAT(Overlapping(), FailsWith("launch 6 (reader) reads 'a' before its wait, while launch "
                                       "0 (writer) writes 'a'"));
}

TEST_F(OverlapTest, CatchesAnEarlyWriteToBytesThatTheArenaReuses) {
  const int reused = Place("reused", Space::kArena, 511);
  Add("reader", {Reads(b_)});
  Add("writer", {Early(Writes(reused))});
  EXPECT_THAT(Overlapping(), FailsWith("writes 'reused' before its wait, while launch 0 (reader) "
                                       "reads 'b'"));
  memory_.buffers[reused].offset = 512;
  EXPECT_OK(Overlapping());
}

TEST_F(OverlapTest, AProductEndsTheOverlapOnBothSides) {
  Add("first", {Writes(a_)});
  Add("product", {Reads(a_), Writes(b_)}).call.Set(GemmCall{});
  Add("third", {Early(Reads(b_))});
  Add("fourth", {Early(Reads(a_)), Early(Reads(b_))});
  EXPECT_THAT(Overlapping().value(), ElementsAre(3));
}

TEST_F(OverlapTest, OnlyTheLastLaunchMayWriteTheStepThatAllReadEarly) {
  Add("layer", {Early(Reads(step_)), Writes(a_)});
  Add("sample", {Reads(a_), Writes(step_)});
  EXPECT_THAT(Overlapping().value(), ElementsAre(1));
  Add("late", {Early(Reads(step_))});
  EXPECT_THAT(Overlapping(), FailsWith("(late) reads 'step' before its wait"));
}

TEST_F(OverlapTest, LooksAtEveryScheduleWithinTheLimits) {
  Launch& rare = Add("rare", {Writes(a_)});
  rare.extent = Extent::kOutputs;
  rare.min_rows = 3;
  rare.conditions = Condition::kDeepRuns | Condition::kSamples;
  Add("reader", {Early(Reads(a_))});
  EXPECT_THAT(Overlapping().value(), ElementsAre());
  EXPECT_THAT(CheckOverlap(plan_, memory_), FailsWith("(rare) writes 'a'"));
  memory_.limits.rows.outputs = 2;
  EXPECT_OK(CheckOverlap(plan_, memory_));
}

}  // namespace
}  // namespace llmc
