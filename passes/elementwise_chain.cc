#include <vector>

#include "absl/algorithm/container.h"
#include "passes/passes.h"
#include "passes/pattern.h"

namespace llmc::passes {
namespace {

using ir::NodeId;

bool IsNamedFusionEdge(const Fuser& fuser, NodeId producer, NodeId consumer) {
  const auto holds_edge = [&](const Pattern& pattern) {
    const auto matched = Match(fuser, pattern, consumer);
    return matched && absl::c_contains(*matched, producer);
  };
  return holds_edge(BiasActivation()) || holds_edge(GatedActivation());
}

}  // namespace

int FuseElementwiseChains(ir::Graph& graph) {
  return Fuser::ForEachNode(graph, [&](Fuser& fuser, NodeId id) {
    if (!ir::IsActivation(graph[id].type) || fuser.users(id).empty()) return false;
    const NodeId consumer = fuser.users(id)[0];
    return fuser.InElementwiseRegion(id) && fuser.InElementwiseRegion(consumer) &&
           fuser.UsedOnlyIn(id, consumer) && !IsNamedFusionEdge(fuser, id, consumer) &&
           fuser.Merge({id, consumer});
  });
}

}  // namespace llmc::passes
