#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "ir/graph.h"

namespace llmc::passes {

// Merges the regions of a graph. A region is named by any of its nodes, whose ids do not change.
class Fuser {
 public:
  // Calls `visit` on each node that is not a source, in order, and then schedules the graph anew.
  // Returns the number of visits that returned true.
  static int ForEachNode(ir::Graph& graph, absl::FunctionRef<bool(Fuser&, ir::NodeId)> visit);

  const ir::Graph& graph() const { return graph_; }
  const std::vector<ir::NodeId>& users(ir::NodeId id) const { return users_[id]; }
  // The nodes of a node's region, in order.
  const std::vector<ir::NodeId>& members(ir::NodeId id) const {
    return members_.at(graph_[id].region);
  }

  bool SameRegion(ir::NodeId a, ir::NodeId b) const { return graph_[a].region == graph_[b].region; }
  bool InElementwiseRegion(ir::NodeId id) const;
  // Whether all of a node's users are in the region of `reader`.
  bool UsedOnlyIn(ir::NodeId id, ir::NodeId reader) const;
  // Whether a node of `reader`'s region uses one of `writer`'s.
  bool Reads(ir::NodeId reader, ir::NodeId writer) const;

  // Makes the nodes' regions one. Returns false if they already are, or if another region has to
  // run between them.
  bool Merge(absl::Span<const ir::NodeId> nodes);

 private:
  explicit Fuser(ir::Graph& graph);
  bool WouldFormCycle(absl::Span<const int32_t> regions) const;

  ir::Graph& graph_;
  std::vector<std::vector<ir::NodeId>> users_;
  absl::flat_hash_map<int32_t, std::vector<ir::NodeId>> members_;
};

}  // namespace llmc::passes
