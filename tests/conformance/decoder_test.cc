// Whole decoders, in which kernels are fused and the arena is reused.
#include "tests/conformance/target_test.h"

namespace llmc {
namespace {

using testing::ElementsAreArray;

const std::vector<StepLengths> kSteps = {{40, 3}, {1, 1}, {1}, {130}};

TEST_P(Conformance, DecoderLikeLlama) { EXPECT_OK(CheckSteps(RandomDecoder({}), kSteps)); }

TEST_P(Conformance, DecoderLikeGpt2) {
  const DecoderShape shape{
      .kv_heads = 4, .form = ParseForm("c8_z0_g32").value(), .like_gpt2 = true};
  EXPECT_OK(CheckSteps(RandomDecoder(shape), kSteps));
}

TEST_P(Conformance, DecoderRepeatsBitForBitInASharedArena) {
  // In a narrow gated unit a few columns carry a row, so that its int8 error varies widely.
  const DecoderShape shape{.hidden = 256, .form = ParseForm("c4_z8_g32").value()};
  ASSERT_OK_AND_ASSIGN(const auto file, Compile(RandomDecoder(shape)));
  const EngineOptions options{.context = 128, .sequences = 2, .max_outputs = 2};
  ASSERT_OK_AND_ASSIGN(const auto checker,
                       PlanChecker::Create(file, options, kRandomModelTolerances));
  ASSERT_OK_AND_ASSIGN(const auto engine, Engine::Create(file, options));

  const std::vector<int32_t> prompt = RandomTokens(70, shape.vocabulary, 1);
  const std::vector<int32_t> other = RandomTokens(90, shape.vocabulary, 2);
  const std::vector<int32_t> next = {7};
  const std::vector<Chunk> steps = {{0, other, 0}, {1, prompt, 2}, {1, next}, {0, next}};
  std::vector<std::vector<float>> expected;
  for (const Chunk& chunk : steps) {
    ASSERT_OK_AND_ASSIGN(expected.emplace_back(), checker->Run({chunk}));
  }
  // The second round gets other pages, which still hold the other sequence's keys and values.
  for (int round = 0; round < 2; ++round) {
    for (size_t step = 0; step < steps.size(); ++step) {
      ASSERT_OK_AND_ASSIGN(const auto logits, engine->Run({steps[step]}));
      EXPECT_THAT(logits, ElementsAreArray(expected[step])) << "step " << step;
    }
    engine->Rewind(0, 0);
    engine->Rewind(1, 0);
  }
}

}  // namespace
}  // namespace llmc
