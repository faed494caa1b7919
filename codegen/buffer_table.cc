#include "codegen/buffer_table.h"

#include "ir/text.h"

namespace llmc {
namespace {

constexpr int kNoBuffer = -1;

}  // namespace

Extent ExtentOf(const ir::Type& type) {
  return type.shape[0] == ir::kOutputs ? Extent::kOutputs : Extent::kTokens;
}

BufferTable::BufferTable(const ir::Graph& graph, WeightOrder matrix_order, PlanBuilder& builder)
    : graph_(graph),
      matrix_order_(matrix_order),
      builder_(builder),
      step_(builder.AddBuffer("step", Space::kStep, {})),
      buffers_(graph.size(), kNoBuffer) {}

int BufferTable::BufferOf(ir::NodeId id) {
  // A cache is updated in place.
  if (graph_[id].op == ir::Op::kCacheWrite) id = graph_[id].inputs[0];
  if (buffers_[id] == kNoBuffer) buffers_[id] = AddBuffer(id);
  return buffers_[id];
}

int BufferTable::AddBuffer(ir::NodeId id) {
  const ir::Node& node = graph_[id];
  const ir::Shape& shape = node.type.shape;
  if (ir::IsVector(node.type)) {
    return builder_.AddWeight(node.name, {node.type.form, WeightOrder::kVector, 1, shape[0]});
  }
  if (ir::IsMatrix(node.type)) {
    return builder_.AddWeight(node.name, {node.type.form, matrix_order_, shape[0], shape[1]});
  }
  if (node.op == ir::Op::kCache) {
    return builder_.AddBuffer(node.name, Space::kState, {.per_row = shape[1] * sizeof(uint16_t)});
  }
  return builder_.AddBuffer(ir::Label(graph_, id), Space::kArena,
                            {.per_row = shape[1] * sizeof(float),
                             .extent = ExtentOf(node.type),
                             .per_context = shape.back() == ir::kContext});
}

}  // namespace llmc
