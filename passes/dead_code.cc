#include <vector>

#include "passes/passes.h"

namespace llmc::passes {

int RemoveDeadCode(ir::Graph& graph) {
  std::vector<bool> live(graph.size());
  live[graph.output] = true;
  for (ir::NodeId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const ir::NodeId input : graph[id].inputs) live[input] = true;
  }

  ir::Graph kept;
  std::vector<ir::NodeId> new_ids(graph.size());
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (!live[id]) continue;
    new_ids[id] = kept.size();
    for (ir::NodeId& input : kept.nodes.emplace_back(graph[id]).inputs) input = new_ids[input];
  }
  kept.output = new_ids[graph.output];
  const int removed = graph.size() - kept.size();
  graph = std::move(kept);
  return removed;
}

}  // namespace llmc::passes
