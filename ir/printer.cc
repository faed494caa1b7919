#include <format>

#include "absl/strings/str_cat.h"
#include "ir/region.h"
#include "ir/text.h"

namespace llmc::ir {

std::string Label(const Graph& graph, NodeId id) {
  return graph[id].name.empty() ? absl::StrCat("%", id) : absl::StrCat("@", graph[id].name);
}

std::string PrintNode(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const OpInfo& info = Info(node.op);
  std::string line = absl::StrCat(Label(graph, id), " = ", info.name);
  const char* separator = " ";
  for (const NodeId input : node.inputs) {
    absl::StrAppend(&line, separator, Label(graph, input));
    separator = ", ";
  }
  // std::format prints the shortest digits that parse back to the same float.
  if (!info.attribute.empty()) line += std::format(" {}={}", info.attribute, node.attribute);
  return absl::StrCat(line, " : ", ToString(node.type));
}

std::string Print(const Graph& graph) {
  std::string text;
  NodeId id = 0;
  const auto print_until = [&](NodeId end, std::string_view indent) {
    for (; id < end; ++id) absl::StrAppend(&text, indent, PrintNode(graph, id), "\n");
  };
  for (const Region& region : Regions(graph)) {
    if (region.end - region.begin == 1) continue;
    print_until(region.begin, "");
    absl::StrAppend(&text, RegionKindName(region.kind), " {\n");
    print_until(region.end, "  ");
    text += "}\n";
  }
  print_until(graph.size(), "");
  return absl::StrCat(text, "return ", Label(graph, graph.output), "\n");
}

}  // namespace llmc::ir
