// Regions: the runs of nodes that fusion has made into one task.
#pragma once

#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace llmc::ir {

enum class RegionKind : uint8_t {
  kMap,  // Elementwise nodes only.
  kLookup,
  kSelectRows,
  kRotation,
  kNorm,
  kSoftmax,
  kScores,
  kMix,
  kAttention,  // Scores and their mix.
  kMatmul,
};

std::string_view RegionKindName(RegionKind kind);

struct Region {
  bool Contains(NodeId id) const { return begin <= id && id < end; }

  RegionKind kind;
  NodeId begin;
  NodeId end;
  // The nodes whose results must reach memory: those used outside the region, or nowhere.
  std::vector<NodeId> outputs;
};

// In execution order.
std::vector<Region> Regions(const Graph& graph);

// For each node, the nodes that use it, once for each use.
std::vector<std::vector<NodeId>> Users(const Graph& graph);

// Reorders and renumbers a graph whose regions may be scattered, but form no cycle. Regions keep
// their order where they can, each source goes just before its first user, and unused sources go.
Graph Schedule(const Graph& graph);

}  // namespace llmc::ir
