#include "passes/fuser.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "ir/region.h"

namespace llmc::passes {

using ir::NodeId;

Fuser::Fuser(ir::Graph& graph) : graph_(graph), users_(ir::Users(graph)) {
  for (NodeId id = 0; id < graph.size(); ++id) members_[graph[id].region].push_back(id);
}

int Fuser::ForEachNode(ir::Graph& graph, absl::FunctionRef<bool(Fuser&, NodeId)> visit) {
  Fuser fuser(graph);
  int count = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!ir::IsSource(graph[id].op)) count += visit(fuser, id);
  }
  graph = ir::Schedule(graph);
  return count;
}

bool Fuser::InElementwiseRegion(NodeId id) const {
  return absl::c_all_of(members(id),
                        [&](NodeId member) { return ir::IsElementwise(graph_[member].op); });
}

bool Fuser::UsedOnlyIn(NodeId id, NodeId reader) const {
  return id != graph_.output &&
         absl::c_all_of(users(id), [&](NodeId user) { return SameRegion(user, reader); });
}

bool Fuser::Reads(NodeId reader, NodeId writer) const {
  return absl::c_any_of(members(writer), [&](NodeId member) {
    return absl::c_any_of(users(member), [&](NodeId user) { return SameRegion(user, reader); });
  });
}

bool Fuser::Merge(absl::Span<const NodeId> nodes) {
  std::vector<int32_t> regions;
  for (const NodeId id : nodes) {
    if (!absl::c_contains(regions, graph_[id].region)) regions.push_back(graph_[id].region);
  }
  if (regions.size() < 2 || WouldFormCycle(regions)) return false;

  std::vector<NodeId>& merged = members_.at(regions[0]);
  for (const int32_t region : absl::MakeSpan(regions).subspan(1)) {
    absl::c_move(members_.extract(region).mapped(), std::back_inserter(merged));
  }
  absl::c_sort(merged);
  for (const NodeId id : merged) graph_.nodes[id].region = regions[0];
  return true;
}

// Looks for a path that leaves the regions and comes back.
bool Fuser::WouldFormCycle(absl::Span<const int32_t> regions) const {
  absl::flat_hash_set<int32_t> seen(regions.begin(), regions.end());
  std::vector<int32_t> pending(regions.begin(), regions.end());
  while (!pending.empty()) {
    const int32_t region = pending.back();
    pending.pop_back();
    const bool outside = !absl::c_contains(regions, region);
    for (const NodeId member : members_.at(region)) {
      for (const NodeId user : users_[member]) {
        const int32_t next = graph_[user].region;
        if (outside && absl::c_contains(regions, next)) return true;
        if (seen.insert(next).second) pending.push_back(next);
      }
    }
  }
  return false;
}

}  // namespace llmc::passes
