#include "passes/pattern.h"

#include "absl/algorithm/container.h"

namespace llmc::passes {
namespace {

using ir::NodeId;

// Appends the matched nodes to `matched`, or leaves it as it was.
bool MatchAt(const Fuser& fuser, const Pattern& pattern, NodeId id, std::vector<NodeId>& matched) {
  const ir::Node& node = fuser.graph()[id];
  if (pattern.ops.empty()) return pattern.has_type(node.type);
  if (!absl::c_contains(pattern.ops, node.op)) return false;
  const bool is_root = matched.empty();
  if (!is_root && !pattern.shared && fuser.users(id).size() != 1) return false;

  const size_t earlier = matched.size();
  const size_t orders = node.op == ir::Op::kAdd || node.op == ir::Op::kMul ? 2 : 1;
  for (size_t swap = 0; swap < orders; ++swap) {
    matched.push_back(id);
    bool all_match = true;
    for (size_t i = 0; all_match && i < pattern.inputs.size(); ++i) {
      all_match = MatchAt(fuser, pattern.inputs[i], node.inputs[i ^ swap], matched);
    }
    if (all_match) return true;
    matched.resize(earlier);
  }
  return false;
}

}  // namespace

Pattern Pattern::Shared() const {
  Pattern pattern = *this;
  pattern.shared = true;
  return pattern;
}

std::optional<std::vector<NodeId>> Match(const Fuser& fuser, const Pattern& pattern, NodeId root) {
  std::vector<NodeId> matched;
  if (!MatchAt(fuser, pattern, root, matched)) return std::nullopt;
  return matched;
}

int FuseMatches(ir::Graph& graph, const Pattern& pattern) {
  return Fuser::ForEachNode(graph, [&](Fuser& fuser, NodeId id) {
    const auto matched = Match(fuser, pattern, id);
    if (!matched) return false;
    // A region has one kernel, so a node that another anchor has taken stays with it.
    const auto is_taken = [&](NodeId member) {
      return !ir::IsElementwise(graph[member].op) && !absl::c_contains(*matched, member);
    };
    const auto is_free = [&](NodeId node) {
      return absl::c_none_of(fuser.members(node), is_taken);
    };
    return absl::c_all_of(*matched, is_free) && fuser.Merge(*matched);
  });
}

}  // namespace llmc::passes
