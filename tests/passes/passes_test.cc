#include "passes/passes.h"

#include <map>

#include "absl/strings/str_join.h"
#include "ir/evaluator.h"
#include "ir/region.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc::passes {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

// The ops of each region, joined by spaces.
std::vector<std::string> RegionOps(const ir::Graph& graph) {
  std::vector<std::string> regions;
  for (const ir::Region& region : ir::Regions(graph)) {
    std::vector<std::string_view> ops;
    for (ir::NodeId id = region.begin; id < region.end; ++id)
      ops.push_back(Info(graph[id].op).name);
    regions.push_back(absl::StrJoin(ops, " "));
  }
  return regions;
}

// Runs passes on a body that computes %y from %x and %z, and returns the regions that they fused.
std::vector<std::string> Fused(std::initializer_list<int (*)(ir::Graph&)> passes,
                               std::string_view body) {
  ir::Graph graph =
      ir::Parse(absl::StrCat(R"(
    @w = weight : weight<f32>[8,8]
    @v = weight : weight<f32>[8]
    %ids = token_ids
    %rows = output_rows
    %x = lookup @w, %ids
    %z = lookup @w, %ids
  )",
                             body, "\n%logits = select_rows %y, %rows\nreturn %logits"))
          .value();
  for (const auto pass : passes) pass(graph);
  std::vector<std::string> regions = RegionOps(graph);
  std::erase_if(regions, [](const std::string& ops) { return ops.find(' ') == ops.npos; });
  return regions;
}

TEST(BiasActivation, FusesOnlyAVectorWhoseSumNothingElseNeeds) {
  EXPECT_THAT(Fused({FuseBiasActivation}, "%a = add %x, @v \n %y = gelu_tanh %a"),
              ElementsAre("add gelu_tanh"));
  EXPECT_THAT(Fused({FuseBiasActivation}, "%a = add %x, %z \n %y = silu %a"), IsEmpty());
  EXPECT_THAT(Fused({FuseBiasActivation}, "%a = add %x, @v \n %b = silu %a \n %y = add %a, %b"),
              IsEmpty());
}

TEST(GatedActivation, MatchesEitherOrder) {
  for (const char* body : {"%a = silu %x \n %y = mul %a, %z", "%a = silu %x \n %y = mul %z, %a"}) {
    EXPECT_THAT(Fused({FuseGatedActivation}, body), ElementsAre("silu mul"));
  }
}

TEST(ResidualNorm, GivesASharedSumToOneNorm) {
  EXPECT_THAT(Fused({FuseResidualNorm}, R"(%a = add %x, %z
                                           %b = rms_norm %a, @v epsilon=1
                                           %c = layer_norm %a, @v, @v epsilon=1
                                           %y = mul %b, %c)"),
              ElementsAre("add rms_norm"));
}

TEST(MatmulEpilogue, LeavesAProductThatOthersNeed) {
  EXPECT_THAT(Fused({FuseMatmulEpilogues}, R"(%a = matmul %x, @w
                                              %b = silu %a
                                              %c = matmul %b, @w
                                              %y = add %c, %a)"),
              ElementsAre("matmul add"));
}

TEST(SiblingMatmuls, StayApartWhenOneWaitsForTheOther) {
  EXPECT_THAT(Fused({FuseMatmulEpilogues, MergeSiblingMatmuls}, R"(%a = matmul %x, @w
                                                                   %b = rms_norm %a, @v epsilon=1
                                                                   %c = matmul %x, @w
                                                                   %y = add %c, %b)"),
              ElementsAre("matmul add"));
}

TEST(NormPrologue, StaysApartFromAnEpilogueThatNeedsItsSum) {
  EXPECT_THAT(Fused({FuseResidualNorm, FuseMatmulEpilogues, FuseNormPrologues},
                    R"(%a = add %x, %z
                       %b = rms_norm %a, @v epsilon=1
                       %c = matmul %b, @w
                       %y = mul %c, %a)"),
              ElementsAre("add rms_norm", "matmul mul"));
}

TEST(DeadCode, RemovesWhatTheLogitsDoNotNeed) {
  const auto regions = Fused({RemoveDeadCode, FuseBiasActivation},
                             "%a = add %x, @v \n %unused = silu %a \n %y = gelu_tanh %a");
  EXPECT_THAT(regions, ElementsAre("add gelu_tanh"));
}

TEST(Pipeline, MakesFiveRegionsOfALlamaLayer) {
  ir::Graph graph = RandomDecoder({.layers = 3}).graph;
  ASSERT_OK(RunPasses(graph, {}));
  const std::vector<std::string> regions = RegionOps(graph);
  EXPECT_THAT(std::vector(regions.begin() + 7, regions.begin() + 12),
              ElementsAre("add rms_norm matmul rope matmul rope cache_write matmul cache_write",
                          "scores mul causal_mask softmax mix", "matmul",
                          "add rms_norm matmul matmul silu mul", "matmul"));
}

TEST(Pipeline, RunsTheLastFeedForwardOnTheOutputRowsAlone) {
  ir::Graph graph = RandomDecoder({.hidden = 96}).graph;
  ASSERT_OK(RunPasses(graph, {}));
  std::vector<std::string> activations;
  for (const ir::Node& node : graph.nodes) {
    if (node.op == ir::Op::kSilu) activations.push_back(ToString(node.type));
  }
  EXPECT_THAT(activations, ElementsAre("f32[T,96]", "f32[R,96]"));
}

TEST(Pipeline, CountsTheNamedFusions) {
  ir::Graph graph = RandomDecoder({.layers = 3, .like_gpt2 = true}).graph;
  ASSERT_OK_AND_ASSIGN(const auto results, RunPasses(graph, {"flash_attention"}));
  std::map<std::string_view, int> counts;
  for (const PassResult& result : results) counts[result.name] = result.count;
  EXPECT_THAT(counts, IsSupersetOf({Pair("bias_activation", 3), Pair("residual_norm", 7),
                                    Pair("scale_mask_softmax", 3), Pair("flash_attention", 0)}));
  EXPECT_THAT(RegionOps(graph), Contains("mul causal_mask softmax").Times(3));
}

TEST(Pipeline, KeepsTheMeaningWithAnyPassOff) {
  const ir::StepInputs step{{5, 9, 2, 7}, {0, 1, 2, 0}, {0, 0, 0, 1}, {1, 3}};
  for (const bool like_gpt2 : {false, true}) {
    const Model model = RandomDecoder({.like_gpt2 = like_gpt2});
    const std::vector<float> expected = ir::Evaluator(model.graph, model.weights, 4).Run(step);
    for (const std::string& pass : PassNames()) {
      ir::Graph graph = model.graph;
      ASSERT_OK(RunPasses(graph, {pass}));
      EXPECT_EQ(ir::Evaluator(graph, model.weights, 4).Run(step), expected) << pass;
    }
  }
}

TEST(Pipeline, RefusesAnUnknownPass) {
  ir::Graph graph = RandomDecoder({}).graph;
  EXPECT_THAT(RunPasses(graph, {"fuse_all"}), FailsWith("no pass 'fuse_all'"));
}

}  // namespace
}  // namespace llmc::passes
