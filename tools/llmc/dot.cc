#include "tools/llmc/dot.h"

#include "absl/strings/str_format.h"
#include "ir/region.h"
#include "ir/text.h"

namespace llmc {
namespace {

// Sources are named in their users' labels, since edges from them would hide the flow of values.
// The verifier allows no character in a name that DOT would need escaped.
void AppendNode(const ir::Graph& graph, ir::NodeId id, std::string& dot) {
  absl::StrAppendFormat(&dot, "    n%d [label=\"%s\"];\n", id, ir::PrintNode(graph, id));
}

}  // namespace

std::string ToDot(const ir::Graph& graph) {
  std::string dot = "digraph model {\n  node [shape=box, fontname=monospace];\n";
  for (const ir::Region& region : ir::Regions(graph)) {
    const bool fused = region.end - region.begin > 1;
    if (fused) {
      absl::StrAppendFormat(&dot, "  subgraph cluster%d {\n    label=\"%s\";\n", region.begin,
                            ir::RegionKindName(region.kind));
    }
    for (ir::NodeId id = region.begin; id < region.end; ++id) AppendNode(graph, id, dot);
    if (fused) dot += "  }\n";
  }
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    for (const ir::NodeId input : graph[id].inputs) {
      if (!ir::IsSource(graph[input].op)) absl::StrAppendFormat(&dot, "  n%d -> n%d;\n", input, id);
    }
  }
  return dot + "}\n";
}

}  // namespace llmc
