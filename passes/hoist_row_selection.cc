#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "ir/builder.h"
#include "ir/region.h"
#include "passes/passes.h"

namespace llmc::passes {
namespace {

using ir::NodeId;
using ir::Op;

// Whether a row of the result depends only on the same row of the inputs, wherever that row is.
bool IsRowWise(const ir::Node& node) {
  constexpr Op kOps[] = {Op::kAdd,    Op::kMul,     Op::kSilu,     Op::kGeluTanh,
                         Op::kMatmul, Op::kRmsNorm, Op::kLayerNorm};
  return absl::c_contains(kOps, node.op) && node.type.shape[0] == ir::kTokens;
}

// The nodes of which only the output rows are ever used.
std::vector<bool> FindNarrowable(const ir::Graph& graph) {
  const std::vector<std::vector<NodeId>> users = ir::Users(graph);
  std::vector<bool> narrowable(graph.size());
  const auto needs_output_rows_only = [&](NodeId user) {
    return narrowable[user] || graph[user].op == Op::kSelectRows;
  };
  for (NodeId id = graph.size(); id-- > 0;) {
    narrowable[id] = IsRowWise(graph[id]) && !users[id].empty() &&
                     absl::c_all_of(users[id], needs_output_rows_only);
  }
  return narrowable;
}

}  // namespace

int HoistRowSelection(ir::Graph& graph) {
  const std::vector<bool> narrowable = FindNarrowable(graph);
  const int count = static_cast<int>(absl::c_count(narrowable, true));
  if (count == 0) return 0;

  ir::Builder builder;
  std::vector<ir::Value> values(graph.size());
  std::vector<std::optional<ir::Value>> selections(graph.size());
  const auto output_rows_of = [&](NodeId id) {
    if (narrowable[id] || !ir::IsActivation(graph[id].type)) return values[id];
    if (!selections[id]) selections[id] = ir::SelectRows(values[id], builder.OutputRows());
    return *selections[id];
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    ir::Node node = graph[id];
    if (node.op == Op::kSelectRows) {
      values[id] = output_rows_of(node.inputs[0]);
      continue;
    }
    for (NodeId& input : node.inputs) {
      input = (narrowable[id] ? output_rows_of(input) : values[input]).id;
    }
    values[id] = builder.Append(std::move(node));
  }
  graph = std::move(builder).Finish(values[graph.output]).value();
  return count;
}

}  // namespace llmc::passes
