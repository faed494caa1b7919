// The typed tensor graph: nodes in SSA form and in execution order.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/op.h"
#include "ir/type.h"

namespace llmc::ir {

// A node's index in its graph, which also stands for its result.
using NodeId = int32_t;
inline constexpr int32_t kNoRegion = -1;

struct Node {
  Op op;
  absl::InlinedVector<NodeId, 3> inputs;
  Type type;
  std::string name;     // Of a weight or a cache.
  float attribute = 0;  // A constant's value, a norm's epsilon or a head size.
  // Fusion does not rewrite nodes: it puts them in one region, whose nodes are consecutive and run
  // as one task. Every node but a source is in exactly one.
  int32_t region = kNoRegion;

  bool operator==(const Node&) const = default;
};

struct Graph {
  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }

  std::vector<Node> nodes;
  NodeId output = 0;  // The logits: f32[R, vocabulary].

  bool operator==(const Graph&) const = default;
};

}  // namespace llmc::ir
