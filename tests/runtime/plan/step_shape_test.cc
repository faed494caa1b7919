#include "runtime/plan/step_shape.h"

#include <memory>
#include <vector>

#include "gtest/gtest.h"

namespace llmc {
namespace {

struct RunOfTokens {
  int first_position;
  int tokens;
};

Condition KindOf(const std::vector<RunOfTokens>& runs) {
  const auto step = std::make_unique<Step>();
  for (const auto& [first_position, tokens] : runs) {
    const int end = step->token_count + tokens;
    for (int i = 0; i < tokens; ++i, ++step->token_count) {
      step->positions[step->token_count] = first_position + i;
      step->run_ends[step->token_count] = end;
    }
  }
  return ShapeOf(*step).conditions;
}

TEST(StepShape, SplitsAFewTokensFromTheDeepPositionOn) {
  EXPECT_EQ(KindOf({{511, 1}}), Condition::kShortRuns);
  EXPECT_EQ(KindOf({{0, 3}, {511, 2}}), Condition::kDeepRuns);
  EXPECT_EQ(KindOf({{9000, 128}}), Condition::kDeepRuns);
}

TEST(StepShape, TilesOnlyWhereARunIsLong) {
  EXPECT_EQ(KindOf({{0, 16}, {0, 16}}), Condition::kShortRuns);
  EXPECT_EQ(KindOf({{0, 1}, {0, 17}}), Condition::kLongRuns);
}

TEST(StepShape, DoesNotSplitManyTokens) {
  EXPECT_EQ(KindOf(std::vector(17, RunOfTokens{9000, 1})), Condition::kShortRuns);
  EXPECT_EQ(KindOf({{9000, 129}}), Condition::kLongRuns);
}

}  // namespace
}  // namespace llmc
