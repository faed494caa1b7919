#include "passes/pipeline.h"

#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "ir/verifier.h"
#include "passes/passes.h"

namespace llmc::passes {
namespace {

struct Pass {
  std::string_view name;
  int (*run)(ir::Graph&);
};

constexpr auto kPasses = std::to_array<Pass>({
    {"dead_code", RemoveDeadCode},
    {"hoist_row_selection", HoistRowSelection},
    {"bias_activation", FuseBiasActivation},
    {"gated_activation", FuseGatedActivation},
    {"residual_norm", FuseResidualNorm},
    {"scale_mask_softmax", FuseScaleMaskSoftmax},
    {"flash_attention", FuseFlashAttention},
    {"elementwise_chain", FuseElementwiseChains},
    {"matmul_epilogue", FuseMatmulEpilogues},
    {"sibling_matmuls", MergeSiblingMatmuls},
    {"norm_prologue", FuseNormPrologues},
});

}  // namespace

std::vector<std::string> PassNames() {
  std::vector<std::string> names;
  names.reserve(kPasses.size());
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  return names;
}

absl::StatusOr<std::vector<PassResult>> RunPasses(ir::Graph& graph,
                                                  absl::Span<const std::string> disabled) {
  for (const std::string& name : disabled) {
    if (!absl::c_contains(PassNames(), name)) {
      return Invalid("there is no pass '", name, "'; the passes are ",
                     absl::StrJoin(PassNames(), ", "));
    }
  }
  std::vector<PassResult> results;
  for (const Pass& pass : kPasses) {
    results.push_back({pass.name, absl::c_contains(disabled, pass.name) ? 0 : pass.run(graph)});
    RETURN_IF_ERROR(InContext(ir::Verify(graph), absl::StrCat("after the pass ", pass.name)));
  }
  return results;
}

}  // namespace llmc::passes
