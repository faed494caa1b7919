#pragma once

#include <vector>

#include "codegen/plan_builder.h"
#include "ir/graph.h"

namespace llmc {

// The plan's buffer for each value of a graph, added when it is first asked for.
class BufferTable {
 public:
  BufferTable(const ir::Graph& graph, WeightOrder matrix_order, PlanBuilder& builder);

  int step() const { return step_; }
  int BufferOf(ir::NodeId id);

 private:
  int AddBuffer(ir::NodeId id);

  const ir::Graph& graph_;
  WeightOrder matrix_order_;
  PlanBuilder& builder_;
  int step_;
  std::vector<int> buffers_;
};

// The count that an activation's rows follow.
Extent ExtentOf(const ir::Type& type);

}  // namespace llmc
