#include "ir/region.h"

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace llmc::ir {
namespace {

RegionKind KindOf(Op op) {
  switch (op) {
    case Op::kLookup:
      return RegionKind::kLookup;
    case Op::kSelectRows:
      return RegionKind::kSelectRows;
    case Op::kRotation:
      return RegionKind::kRotation;
    case Op::kRmsNorm:
    case Op::kLayerNorm:
      return RegionKind::kNorm;
    case Op::kSoftmax:
      return RegionKind::kSoftmax;
    case Op::kScores:
      return RegionKind::kScores;
    case Op::kMix:
      return RegionKind::kMix;
    case Op::kMatmul:
      return RegionKind::kMatmul;
    default:
      return RegionKind::kMap;
  }
}

// A region takes the kind of its weightiest node, and RegionKind is in that order.
RegionKind Combine(RegionKind kind, RegionKind other) {
  if (kind == RegionKind::kScores && other == RegionKind::kMix) return RegionKind::kAttention;
  return std::max(kind, other);
}

// The members of each region, in an order in which every region follows those it reads.
std::vector<std::vector<NodeId>> OrderRegions(const Graph& graph) {
  struct Pending {
    std::vector<NodeId> members;
    int unmet_inputs = 0;
  };
  absl::flat_hash_map<int32_t, Pending> regions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (IsSource(graph[id].op)) continue;
    Pending& region = regions[graph[id].region];
    region.members.push_back(id);
    for (const NodeId input : graph[id].inputs) {
      region.unmet_inputs += !IsSource(graph[input].op) && graph[input].region != graph[id].region;
    }
  }

  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;  // By first member.
  for (const auto& [id, region] : regions) {
    if (region.unmet_inputs == 0) ready.push(region.members[0]);
  }
  const std::vector<std::vector<NodeId>> users = Users(graph);
  std::vector<std::vector<NodeId>> order;
  while (!ready.empty()) {
    order.push_back(regions[graph[ready.top()].region].members);
    ready.pop();
    for (const NodeId member : order.back()) {
      for (const NodeId user : users[member]) {
        if (graph[user].region == graph[member].region) continue;
        Pending& reader = regions[graph[user].region];
        if (--reader.unmet_inputs == 0) ready.push(reader.members[0]);
      }
    }
  }
  return order;
}

}  // namespace

std::string_view RegionKindName(RegionKind kind) {
  constexpr std::array kNames = {"map",     "lookup", "select_rows", "rotation",  "norm",
                                 "softmax", "scores", "mix",         "attention", "matmul"};
  return kNames[static_cast<size_t>(kind)];
}

std::vector<std::vector<NodeId>> Users(const Graph& graph) {
  std::vector<std::vector<NodeId>> users(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId input : graph[id].inputs) users[input].push_back(id);
  }
  return users;
}

std::vector<Region> Regions(const Graph& graph) {
  const std::vector<std::vector<NodeId>> users = Users(graph);
  std::vector<Region> regions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (IsSource(node.op)) continue;
    if (id == 0 || graph[id - 1].region != node.region)
      regions.push_back({RegionKind::kMap, id, id});
    Region& region = regions.back();
    region.kind = Combine(region.kind, KindOf(node.op));
    region.end = id + 1;
    const auto is_outside = [&](NodeId user) { return graph[user].region != node.region; };
    if (id == graph.output || users[id].empty() || std::ranges::any_of(users[id], is_outside)) {
      region.outputs.push_back(id);
    }
  }
  return regions;
}

Graph Schedule(const Graph& graph) {
  constexpr NodeId kUnplaced = -1;
  std::vector<NodeId> new_ids(graph.size(), kUnplaced);
  Graph scheduled;
  const auto place = [&](NodeId id, int32_t region) {
    new_ids[id] = scheduled.size();
    Node& node = scheduled.nodes.emplace_back(graph[id]);
    node.region = region;
    for (NodeId& input : node.inputs) input = new_ids[input];
  };

  int32_t region = 0;
  for (const std::vector<NodeId>& members : OrderRegions(graph)) {
    for (const NodeId member : members) {
      for (const NodeId input : graph[member].inputs) {
        if (IsSource(graph[input].op) && new_ids[input] == kUnplaced) place(input, kNoRegion);
      }
    }
    for (const NodeId member : members) place(member, region);
    ++region;
  }
  scheduled.output = new_ids[graph.output];
  return scheduled;
}

}  // namespace llmc::ir
