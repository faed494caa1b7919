#include "tests/conformance/target_test.h"

namespace llmc {
namespace {

using ir::Value;

// Sequences take turns, so that their pages interleave, and runs start and end inside tiles.
const std::vector<StepLengths> kRaggedSteps = {{1},       {70, 5},   {1, 1, 1},  {0, 66, 3},
                                               {2, 0, 9}, {0, 0, 1}, {61, 1, 1}, {1}};

Model Attention(int heads, int kv_heads, int head_size, float sharpness = 2) {
  RandomModelBuilder b(/*vocabulary_size=*/heads * head_size);
  const Value rotation = b.Rotation(head_size);
  const Value queries = ir::Rope(b.Embed(heads * head_size, kF32Form, sharpness), rotation);
  const Value keys = ir::Rope(b.Embed(kv_heads * head_size), rotation);
  const Value values = b.Embed(kv_heads * head_size);
  return b.Finish(b.OutputRows(b.Attend(queries, keys, values, head_size)));
}

TEST_P(Conformance, AttentionWithGroupedHeads) {
  EXPECT_OK(CheckSteps(Attention(6, 2, 64), kRaggedSteps));
}

TEST_P(Conformance, AttentionWithAnOddHeadSize) {
  EXPECT_OK(CheckSteps(Attention(3, 3, 24), kRaggedSteps));
}

TEST_P(Conformance, AttentionWithTheLargestHeads) {
  EXPECT_OK(CheckSteps(Attention(2, 1, 256), {{67, 2}, {1, 1}}));
}

TEST_P(Conformance, AttentionWithOneSharedHead) {
  EXPECT_OK(CheckSteps(Attention(18, 1, 16), {{67, 2}, {1, 1}}));
}

TEST_P(Conformance, AttentionWithSevenHeadsToAGroup) {
  EXPECT_OK(CheckSteps(Attention(7, 1, 104), {{35, 2}, {1, 1}}));
}

TEST_P(Conformance, AttentionOfManySequencesAtOnce) {
  StepLengths prompts(21);
  for (int sequence = 0; sequence < prompts.size(); ++sequence)
    prompts[sequence] = 1 + sequence % 5;
  prompts[10] = 70;
  EXPECT_OK(CheckSteps(Attention(2, 2, 8), {prompts, StepLengths(21, 1), StepLengths(16, 1)}));
}

TEST_P(Conformance, AttentionOverALongContext) {
  EXPECT_OK(CheckSteps(Attention(2, 1, 32), {{512}, {512}, {300}, {1}, {4}, {17}, {128}}));
}

TEST_P(Conformance, AttentionInEveryVariant) {
  EXPECT_OK(CheckEveryVariant([] { return Attention(4, 1, 40); },
                              {{1}, {510, 2}, {1, 1}, {3, 4}, {1}, {70, 3}}));
}

TEST_P(Conformance, AttentionWithQueriesBeyondTheRangeOfF16) {
  RandomModelBuilder b(/*vocabulary_size=*/64);
  const Value queries = b.Embed(64, kF32Form, /*spread=*/4e4F);
  const Value keys = b.Embed(64, kF32Form, /*spread=*/1e-4F);
  EXPECT_OK(
      CheckSteps(b.Finish(b.OutputRows(b.Attend(queries, keys, b.Embed(64), 64))), {{20}, {1}}));
}

TEST_P(Conformance, AttentionDoesNotHideAnEarlierTokensOverflow) {
  constexpr int kSize = 8;
  RandomModelBuilder b(/*vocabulary_size=*/kSize);
  const auto column_of_token_0 = [&](float value) {
    std::vector<float> table(kSize * kSize, 1);
    table[0] = value;
    return ir::Lookup(b.Weight(TensorFromValues(table, kSize, kSize)), b.graph().TokenIds());
  };
  // The norm of an infinity is NaN.
  const Value huge = column_of_token_0(1e30F) * column_of_token_0(1e30F);
  const Value nan = ir::RmsNorm(huge, b.Gain(kSize), 1e-5F);
  const Value mixed = b.Attend(b.Embed(kSize), b.Embed(kSize) + nan, b.Embed(kSize) + nan, kSize);
  ASSERT_OK_AND_ASSIGN(const auto file, Compile(b.Finish(b.OutputRows(mixed))));
  ASSERT_OK_AND_ASSIGN(const auto engine, Engine::Create(file, {}));
  for (const int count : {3, 20}) {
    std::vector<int32_t> prompt(count, 1);
    prompt[1] = 0;
    EXPECT_THAT(engine->Run({{0, prompt}}), FailsWith("not finite")) << count << " tokens";
    // What the failed step left in the cache harms no later one.
    EXPECT_OK(engine->Run({{0, {1}}}).status());
    engine->Rewind(0, 0);
  }
}

TEST_P(Conformance, AttentionWithASoftmaxKernel) {
  EXPECT_OK(CheckSteps(Attention(4, 2, 24), kRaggedSteps, {"flash_attention"}));
}

TEST_P(Conformance, AttentionOpByOp) {
  EXPECT_OK(CheckSteps(Attention(4, 2, 24), {{66, 3}, {1, 1}},
                       {"flash_attention", "scale_mask_softmax", "elementwise_chain"}));
}

}  // namespace
}  // namespace llmc
