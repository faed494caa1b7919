#include <cmath>

#include "tests/conformance/target_test.h"
#include "tests/support/random_weights.h"

namespace llmc {
namespace {

using ir::Value;

// One step for each kind of matmul kernel, with counts that fill no tile.
const std::vector<StepLengths> kEveryRange = {{1}, {3}, {13}, {19}, {37}, {261}};

// The form's rows go through a lookup and a product. Neither side fills a panel or a tile.
Model LookupAndProduct(std::string_view form_name, int depth) {
  const WeightForm form = ParseForm(form_name).value();
  RandomModelBuilder b(/*vocabulary_size=*/83);
  return b.Finish(b.Project(b.OutputRows(b.Embed(depth, form)), 83, form));
}

#define FORM_TEST(name, form_name, depth)                                   \
  TEST_P(Conformance, MatmulOf##name) {                                     \
    EXPECT_OK(CheckSteps(LookupAndProduct(form_name, depth), kEveryRange)); \
  }

FORM_TEST(F32, "f32", 75)
FORM_TEST(F16, "f16", 300)
FORM_TEST(Bf16, "bf16", 131)
FORM_TEST(EightBits, "c8_z0_g32", 288)
FORM_TEST(FourBits, "c4_z8_g32", 1120)
FORM_TEST(FourBitsWithMinimum, "c4_z0_g32_min", 96)
FORM_TEST(FiveBits, "c5_z16_g32", 160)
FORM_TEST(FiveBitsWithMinimum, "c5_z0_g32_min", 32)
FORM_TEST(FourBitsTwoLevels, "c4_z0_g32_s6_b256_min", 768)
FORM_TEST(FiveBitsTwoLevels, "c5_z0_g32_s6_b256_min", 256)
FORM_TEST(SixBitsTwoLevels, "c6_z32_g16_s8_b256", 512)
FORM_TEST(ZeroPointAndMinimum, "c6_z7_g32_s8_b256_min", 256)
FORM_TEST(SmallGroupsWithNarrowScales, "c8_z0_g16_s6_b256", 256)

TEST_P(Conformance, MatmulInEveryVariant) {
  const auto two_forms = [] {
    constexpr int kWidth = 72;
    RandomModelBuilder b(kWidth);
    const Value x = ir::RmsNorm(b.OutputRows(b.Embed(1024)), b.Gain(1024), 1e-5F);
    return b.Finish(b.Project(x, kWidth, ParseForm("c4_z0_g32_s6_b256_min").value()) +
                    b.Project(x, kWidth, ParseForm("c6_z32_g16_s8_b256").value()));
  };
  EXPECT_OK(CheckEveryVariant(two_forms, {{1}, {11}, {19}, {70}, {130}}));
}

TEST_P(Conformance, MatmulOfSixteenBitsInEveryVariant) {
  // Rows far below and far above f16's range, whose weights grow along the depth.
  const auto wide_range = [] {
    constexpr int kRows = 40;
    constexpr int kDepth = 650;
    std::vector<float> weights = Decode(RandomTensor(kF32Form, kRows, kDepth, 1, 1));
    std::vector<float> inverses(kRows);
    for (int row = 0; row < kRows; ++row) {
      const int exponent = 3 * row - 60;
      for (int i = 0; i < kDepth; ++i) weights[row * kDepth + i] *= std::exp2(exponent + i / 200);
      inverses[row] = std::exp2(-exponent);
    }
    RandomModelBuilder b(kRows);
    const Value matrix = b.Weight(ConvertTo(kBf16Form, TensorFromValues(weights, kRows, kDepth)));
    return b.Finish(ir::Matmul(b.OutputRows(b.Embed(kDepth)), matrix) *
                    b.Weight(TensorFromValues(inverses, 1, kRows), /*is_vector=*/true));
  };
  EXPECT_OK(CheckEveryVariant(wide_range, {{1}, {11}, {19}}));
}

// Each is what a library can do by itself.
TEST_P(Conformance, MatmulWithABiasAndGelu) {
  RandomModelBuilder b(/*vocabulary_size=*/48);
  const Value x = b.OutputRows(b.Embed(70));
  const Value hidden = ir::GeluTanh(b.Project(x, 80, kBf16Form) + b.Vector(80));
  const Value biased = b.Project(hidden, 32, kBf16Form) + b.Vector(32);
  EXPECT_OK(CheckSteps(b.Finish(b.Project(biased, 48, kBf16Form)), {{37}}));
}

TEST_P(Conformance, MatmulOfDeepRows) {
  EXPECT_OK(CheckSteps(LookupAndProduct("c4_z0_g32_s6_b256_min", 28672), {{1}, {6}, {19}}));
}

// The row is too deep for a GPU's shared memory, and is needed both as int8 and as f32.
TEST_P(Conformance, MatmulOfADeepNormInAMixedGatedUnit) {
  constexpr int kDepth = 9248;
  RandomModelBuilder b(/*vocabulary_size=*/21);
  const Value sum = b.OutputRows(b.Embed(kDepth)) + b.OutputRows(b.Embed(kDepth));
  const Value x = ir::LayerNorm(sum, b.Vector(kDepth), b.Vector(kDepth), 1e-5F);
  const Value gated =
      ir::Silu(b.Project(x, 21, ParseForm("c4_z8_g32").value())) * b.Project(x, 21, kBf16Form);
  const Value logits = gated + b.Project(sum, 21, kF16Form);
  EXPECT_OK(CheckSteps(b.Finish(logits), {{1}, {2}, {17}, {65}}));
}

TEST_P(Conformance, MatmulOfALargeVocabulary) {
  constexpr int kVocabulary = 65539;
  const WeightForm form = ParseForm("c4_z8_g32").value();
  RandomModelBuilder b(kVocabulary);
  const Value logits = b.Project(b.OutputRows(b.Embed(32, form)), kVocabulary, form);
  EXPECT_OK(CheckSteps(b.Finish(logits), {{1}}));
}

TEST_P(Conformance, MatmulOfSiblingsInDifferentForms) {
  const WeightForm four_bits = ParseForm("c4_z0_g32_s6_b256_min").value();
  const WeightForm five_bits = ParseForm("c5_z16_g32").value();
  const WeightForm six_bits = ParseForm("c6_z32_g16_s8_b256").value();
  // In a narrower row, a few large products would decide the relative error.
  constexpr int kWidth = 504;
  RandomModelBuilder b(kWidth);
  const Value sum = b.Embed(256) + b.Embed(256);
  const Value x = ir::RmsNorm(sum, b.Gain(256), 1e-5F);
  const Value gated = ir::Silu(b.Project(x, kWidth, four_bits)) * b.Project(x, kWidth, five_bits);
  const Value biased = b.Project(x, kWidth, six_bits) + b.Vector(kWidth);
  const Value dense = b.Project(x, kWidth, kF16Form);
  const Value logits = b.OutputRows(gated) + b.OutputRows(biased) + b.OutputRows(dense) +
                       b.Project(b.OutputRows(sum), kWidth, five_bits);
  EXPECT_OK(CheckSteps(b.Finish(logits), kEveryRange, {"hoist_row_selection"}));
}

TEST_P(Conformance, MatmulOfActivationsBeyondTheRangeOfF16) {
  RandomModelBuilder b(/*vocabulary_size=*/48);
  const Value x = b.OutputRows(b.Embed(64, kF32Form, /*spread=*/1e6F));
  const Value logits =
      b.Project(x, 48, kF16Form) + b.Project(x, 48, ParseForm("c4_z0_g32_min").value());
  EXPECT_OK(CheckSteps(b.Finish(logits), {{1}, {5}, {37}, {261}}));
}

TEST_P(Conformance, MatmulOfZeros) {
  RandomModelBuilder b(/*vocabulary_size=*/16);
  const Value zeros = b.OutputRows(b.Embed(32)) * 0.0F;
  const Value logits = b.Project(zeros, 16, ParseForm("c8_z0_g32").value()) + b.Vector(16);
  EXPECT_OK(CheckSteps(b.Finish(logits), {{1}, {5}, {37}, {261}}));
}

TEST_P(Conformance, MatmulSumsInF32) {
  RandomModelBuilder b(/*vocabulary_size=*/2);
  const Value table =
      b.Weight(ConvertTo(kF16Form, TensorFromValues(std::vector(2048, 18.0F), 2, 1024)));
  const Value logits = ir::Matmul(b.OutputRows(ir::Lookup(table, b.graph().TokenIds())), table);
  ASSERT_OK_AND_ASSIGN(const auto file, Compile(b.Finish(logits)));
  ASSERT_OK_AND_ASSIGN(const auto engine, Engine::Create(file, {.max_outputs = 261}));
  for (const int count : {1, 5, 37, 261}) {
    const std::vector<int32_t> tokens(count);
    ASSERT_OK_AND_ASSIGN(const auto products, engine->Run({{0, tokens, count}}));
    EXPECT_THAT(products, testing::Each(testing::FloatNear(1024 * 18 * 18, 200)));
  }
}

}  // namespace
}  // namespace llmc
