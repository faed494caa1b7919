#include "runtime/step_builder.h"

#include "tests/support/status.h"

namespace llmc {
namespace {

using testing::ElementsAre;

class StepBuilderTest : public testing::Test {
 protected:
  StepBuilder steps_{{.rows = {.tokens = 128, .outputs = 2}, .context = 128, .sequences = 2},
                     /*context=*/100,
                     /*vocabulary_size=*/10};
  const std::vector<int32_t> page_{std::vector<int32_t>(kPageTokens)};
};

TEST_F(StepBuilderTest, DescribesARaggedStep) {
  ASSERT_OK(steps_.Append({{1, page_, 0}}));
  ASSERT_OK_AND_ASSIGN(const Step* step, steps_.Append({{0, {3, 4}, 1}, {1, {5}, 1}}));
  const auto first = [&](const int32_t* values) {
    return absl::MakeSpan(values, step->token_count);
  };
  EXPECT_THAT(first(step->tokens), ElementsAre(3, 4, 5));
  EXPECT_THAT(first(step->positions), ElementsAre(0, 1, 64));
  EXPECT_THAT(first(step->slots), ElementsAre(64, 65, 128));
  EXPECT_THAT(first(step->run_ends), ElementsAre(2, 2, 3));
  EXPECT_THAT(absl::MakeSpan(step->output_rows, step->output_count), ElementsAre(1, 2));
  EXPECT_THAT(absl::MakeSpan(step->page_table() + step->page_table_starts[2], 2),
              ElementsAre(0, 2));
}

TEST_F(StepBuilderTest, RewindingFreesWholePagesOnly) {
  ASSERT_OK(steps_.Append({{0, std::vector<int32_t>(70)}}));
  steps_.Rewind(0, 10);
  ASSERT_OK_AND_ASSIGN(const Step* step, steps_.Append({{0, {1}}, {1, {1}}}));
  EXPECT_THAT(absl::MakeSpan(step->slots, 2), ElementsAre(10, 64));
}

TEST_F(StepBuilderTest, ReservedPagesAreHeldUntilARewind) {
  steps_.Reserve(0, kPageTokens + 1);
  ASSERT_OK_AND_ASSIGN(const Step* step, steps_.Append({{0, {1}}, {1, {1}}}));
  EXPECT_THAT(absl::MakeSpan(step->slots, 2), ElementsAre(0, 128));
  EXPECT_THAT(absl::MakeSpan(step->page_table(), 2), ElementsAre(0, 1));
  steps_.Rewind(0, 1);
  ASSERT_OK_AND_ASSIGN(step, steps_.Append({{1, page_}}));
  EXPECT_EQ(step->slots[kPageTokens - 1], 64);
}

TEST_F(StepBuilderTest, ARefusedStepChangesNothing) {
  ASSERT_OK(steps_.Append({{0, page_}}));
  EXPECT_THAT(steps_.Append({{1, {1}}, {0, page_}}),
              FailsWith("128 tokens do not fit in the context of 100"));
  EXPECT_THAT(steps_.Append({{1, {1, 10}}}), FailsWith("token 10 is outside the vocabulary"));
  EXPECT_THAT(steps_.Append({{1, {1}}, {1, {1}}}), FailsWith("twice"));
  EXPECT_THAT(steps_.Append({{1, {1, 2, 3}, 3}}), FailsWith("at most 2 rows of logits"));
  EXPECT_EQ(steps_.length(0), kPageTokens);
  EXPECT_EQ(steps_.length(1), 0);
}

}  // namespace
}  // namespace llmc
