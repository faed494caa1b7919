#include "compiler/compile.h"

#include <algorithm>
#include <cmath>

#include "compiler/plan_import.h"
#include "ir/text.h"
#include "tests/support/files.h"
#include "tests/support/random_model.h"
#include "tests/support/random_weights.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

std::string PlanBytes(Model model, const CompileOptions& options) {
  const ScratchDirectory directory;
  EXPECT_OK(Compilation::Lower(std::move(model), options).value().Write(directory / "plan.bin"));
  return ReadFile(directory / "plan.bin");
}

TEST(Compile, APlanRetargetsToWhatItsModelCompilesTo) {
  const DecoderShape shape{.layers = 1, .form = ParseForm("c5_z0_g32_min").value()};
  const CompileOptions vulkan{.target = Target::kVulkan, .variants = {32}};
  ASSERT_OK_AND_ASSIGN(const auto file, CompileAndOpen(RandomDecoder(shape), {}));
  ASSERT_OK_AND_ASSIGN(Model model, ImportPlan(file));
  EXPECT_TRUE(PlanBytes(std::move(model), vulkan) == PlanBytes(RandomDecoder(shape), vulkan));
}

// The file is written in pieces of some megabytes, whose ends fall inside panels.
TEST(Compile, ALargeWeightIsWrittenWhole) {
  const Tensor tensor = RandomTensor(kF16Form, 2500, 992, /*spread=*/1, /*seed=*/1);
  RandomModelBuilder b(tensor.rows);
  const ir::Value x = b.Project(b.OutputRows(b.Embed(8)), tensor.columns);
  ASSERT_OK_AND_ASSIGN(const auto file,
                       CompileAndOpen(b.Finish(ir::Matmul(x, b.Weight(tensor))), {}));
  EXPECT_OK(file->CheckWeights());
  EXPECT_TRUE(Decode(WeightsOf(file).at(file->plan().weights.back().name)) == Decode(tensor));
}

absl::StatusOr<WeightForm> StoredForm(float value, std::optional<WeightForm> requested) {
  RandomModelBuilder b(/*vocabulary_size=*/1);
  const ir::Value logits =
      ir::Matmul(b.OutputRows(b.Embed(2)), b.Weight(TensorFromValues({0, value}, 1, 2)));
  const auto compilation = Compilation::Lower(b.Finish(logits), {.weights = requested});
  if (!compilation.ok()) return compilation.status();
  return compilation->plan().weights.back().form;
}

TEST(Compile, NarrowsF32MatricesToATypeThatHoldsThem) {
  EXPECT_EQ(StoredForm(1, std::nullopt).value(), kF16Form);
  EXPECT_EQ(StoredForm(-1e5F, std::nullopt).value(), kBf16Form);
  EXPECT_EQ(StoredForm(1e-6F, std::nullopt).value(), kBf16Form);
  EXPECT_EQ(StoredForm(1, kF32Form).value(), kF32Form);
  EXPECT_THAT(StoredForm(-1e5F, kF16Form), FailsWith("too large for f16"));
}

TEST(Compile, RefusesWeightsThatAreNotFinite) {
  const Tensor with_nan = TensorFromValues(std::vector(32, std::nanf("")), 1, 32);
  const Tensor infinite_scale{ParseForm("c8_z0_g32").value(), 1, 32,
                              [](int64_t, UnpackedRow& out) { out.block_scales[0] = 0x7c00; }};
  for (const Tensor& tensor :
       {with_nan, ConvertTo(kF16Form, with_nan), ConvertTo(kBf16Form, with_nan), infinite_scale}) {
    RandomModelBuilder b(/*vocabulary_size=*/1);
    const ir::Value logits = ir::Matmul(b.OutputRows(b.Embed(32)), b.Weight(tensor));
    EXPECT_THAT(CompileAndOpen(b.Finish(logits), {.keep_weights = true}), FailsWith("not finite"));
  }
}

TEST(Compile, RefusesAHeadSizeThatNoKernelHas) {
  EXPECT_THAT(Compilation::Lower(RandomDecoder({.width = 48}), {}), FailsWith("head size is 12"));
}

TEST(Compile, RefusesARegionThatNoKernelComputes) {
  Model model = RandomDecoder({.layers = 1});
  ASSERT_OK_AND_ASSIGN(model.graph, ir::Parse(R"(@matrix0 = weight : weight<f32>[101,64]
                                                 %ids = token_ids
                                                 %rows = output_rows
                                                 lookup {
                                                   %x = lookup @matrix0, %ids
                                                   %y = silu %x
                                                 }
                                                 %logits = select_rows %y, %rows
                                                 return %logits)"));
  EXPECT_THAT(Compilation::Lower(std::move(model), {.disabled_passes = {"hoist_row_selection"}}),
              FailsWith("no kernel computes"));
}

size_t DecodeLaunches(Target target, const std::vector<std::string>& disabled_passes) {
  const auto compilation = Compilation::Lower(
      RandomDecoder({.like_gpt2 = true}), {.target = target, .disabled_passes = disabled_passes});
  return std::ranges::count_if(compilation.value().plan().launches, [](const Launch& launch) {
    return IsScheduled(launch, {{1, 1}, Condition::kShortRuns});
  });
}

TEST(Compile, EachNamedFusionSavesLaunchesOnBothGpuTargets) {
  for (const Target target : {Target::kCuda, Target::kVulkan}) {
    for (const char* pass : {"bias_activation", "residual_norm", "scale_mask_softmax"}) {
      EXPECT_LT(DecodeLaunches(target, {"flash_attention"}),
                DecodeLaunches(target, {"flash_attention", pass}))
          << pass << " on " << TargetName(target);
    }
  }
}

}  // namespace
}  // namespace llmc
