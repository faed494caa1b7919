// Norms and elementwise ops, as kernels of their own.
#include "tests/conformance/target_test.h"

namespace llmc {
namespace {

using ir::Value;

const std::vector<StepLengths> kSteps = {{1}, {5, 30}};

TEST_P(Conformance, ResidualRmsNorm) {
  RandomModelBuilder b(/*vocabulary_size=*/75);
  const Value sum = b.Embed(75) + b.Embed(75);
  const Value logits = b.OutputRows(ir::RmsNorm(sum, b.Vector(75), 0.5F) * sum);
  EXPECT_OK(CheckSteps(b.Finish(logits), kSteps));
}

TEST_P(Conformance, LayerNormOfRowsWithALargeMean) {
  RandomModelBuilder b(/*vocabulary_size=*/1100);
  const Value x = b.Embed(1100) + b.graph().Constant(300);
  const Value logits = b.OutputRows(ir::LayerNorm(x, b.Vector(1100), b.Vector(1100), 1e-5F));
  EXPECT_OK(CheckSteps(b.Finish(logits), kSteps));
}

TEST_P(Conformance, ActivationsOfSmallAndHugeValues) {
  RandomModelBuilder b(/*vocabulary_size=*/77);
  Value logits = b.OutputRows(b.Embed(77));
  for (const float spread : {1.0F, 1e4F}) {
    const Value x = b.Embed(77, kF32Form, spread);
    logits = logits + b.OutputRows(ir::GeluTanh(x + b.Vector(77))) + b.OutputRows(ir::Silu(x));
  }
  EXPECT_OK(CheckSteps(b.Finish(logits), kSteps, {"hoist_row_selection"}));
}

TEST_P(Conformance, RotationByLargeAngles) {
  // Large frequencies stand in for positions past 100,000.
  RandomModelBuilder b(/*vocabulary_size=*/32);
  const Value rotation = ir::Rotation(b.graph().Positions(), b.Vector(8, /*spread=*/4000));
  EXPECT_OK(CheckSteps(b.Finish(b.OutputRows(ir::Rope(b.Embed(32), rotation))), {{60}}));
}

TEST_P(Conformance, NarrowingActivationsDoesNotHideAnOverflow) {
  for (const char* form : {"c8_z0_g32", "f16", "bf16"}) {
    RandomModelBuilder b(/*vocabulary_size=*/16);
    // Infinities of either sign, and NaN where they cancel.
    const auto infinite = [&] { return b.OutputRows(b.Embed(32, kF32Form, 1e30F)) * 1e30F; };
    const Value logits = b.Project(infinite() + infinite(), 16, ParseForm(form).value());
    ASSERT_OK_AND_ASSIGN(const auto file, Compile(b.Finish(logits)));
    ASSERT_OK_AND_ASSIGN(const auto engine, Engine::Create(file, {.max_outputs = 100}));
    for (const int count : {1, 8, 100}) {
      EXPECT_THAT(engine->Run({{0, std::vector<int32_t>(count), count}}), FailsWith("not finite"))
          << count << " rows of " << form;
    }
  }
}

TEST_P(Conformance, LogitsThatAreNotFiniteAreAnError) {
  RandomModelBuilder b(/*vocabulary_size=*/8);
  const Value logits = b.OutputRows(b.Embed(8, kF32Form, 1e30F)) * 1e30F;
  ASSERT_OK_AND_ASSIGN(const auto file, Compile(b.Finish(logits)));
  ASSERT_OK_AND_ASSIGN(const auto engine, Engine::Create(file, {}));
  EXPECT_THAT(engine->Run({{0, {1, 2}}}), FailsWith("not finite"));
  EXPECT_EQ(engine->length(0), 0);
}

}  // namespace
}  // namespace llmc
