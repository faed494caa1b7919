// The passes that are one pattern each.
#include "passes/passes.h"
#include "passes/pattern.h"

namespace llmc::passes {

int FuseBiasActivation(ir::Graph& graph) { return FuseMatches(graph, BiasActivation()); }

int FuseGatedActivation(ir::Graph& graph) { return FuseMatches(graph, GatedActivation()); }

int FuseResidualNorm(ir::Graph& graph) { return FuseMatches(graph, ResidualNorm()); }

int FuseScaleMaskSoftmax(ir::Graph& graph) { return FuseMatches(graph, ScaleMaskSoftmax()); }

int FuseFlashAttention(ir::Graph& graph) {
  return FuseMatches(graph, Mix(ScaleMaskSoftmax(Scores(Rows()))));
}

}  // namespace llmc::passes
