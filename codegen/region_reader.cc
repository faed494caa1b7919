#include "codegen/region_reader.h"

#include "absl/algorithm/container.h"

namespace llmc {

using ir::NodeId;
using ir::Op;

int ExpressionDraft::Append(const Instruction& instruction) {
  instructions.push_back(instruction);
  return static_cast<int>(instructions.size()) - 1;
}

RegionReader::RegionReader(const ir::Graph& graph, const ir::Region& region, BufferTable& buffers)
    : graph_(graph),
      region_(region),
      buffers_(buffers),
      arguments_{{.buffer = buffers.step()}},
      times_computed_(region.end - region.begin) {}

int RegionReader::Operand(NodeId id, bool written) {
  const Argument argument{.buffer = buffers_.BufferOf(id), .written = written};
  if (!absl::c_contains(arguments_, argument)) arguments_.push_back(argument);
  return static_cast<int>(absl::c_find(arguments_, argument) - arguments_.begin());
}

bool RegionReader::IsOutput(NodeId id) const { return absl::c_contains(region_.outputs, id); }

int RegionReader::Input(NodeId id) {
  if (region_.Contains(id)) expressible_ = false;
  return Operand(id, /*written=*/false);
}

int RegionReader::Output(NodeId id) {
  ++times_computed_[id - region_.begin];
  return Operand(id, /*written=*/true);
}

void RegionReader::Absorb(NodeId id) {
  if (!region_.Contains(id) || IsOutput(id)) {
    expressible_ = false;
    return;
  }
  ++times_computed_[id - region_.begin];
}

bool RegionReader::complete() const {
  return expressible_ && absl::c_all_of(times_computed_, [](int times) { return times == 1; });
}

int RegionReader::Emit(NodeId id, ExpressionDraft& draft) {
  if (draft.results.contains(id)) return draft.results[id];
  if (!region_.Contains(id) || !ir::IsElementwise(graph_[id].op)) {
    return draft.results[id] = draft.Append(Load(id));
  }
  if (graph_[id].op == Op::kCacheWrite) {
    const int value = Emit(graph_[id].inputs[1], draft);
    return draft.results[id] = draft.Append(StoreInCache(id, value));
  }
  return Define(id, Compute(id, draft), draft);
}

int RegionReader::Define(NodeId id, const Instruction& instruction, ExpressionDraft& draft) {
  const int result = draft.results[id] = draft.Append(instruction);
  if (IsOutput(id)) {
    draft.Append({.opcode = Opcode::kStore, .a = result, .operand = Output(id)});
  } else {
    Absorb(id);
  }
  return result;
}

Instruction RegionReader::Load(NodeId id) {
  const ir::Node& node = graph_[id];
  if (node.op == Op::kConstant) return {.opcode = Opcode::kConstant, .constant = node.attribute};
  return {.opcode = ir::IsVector(node.type) ? Opcode::kLoadVector : Opcode::kLoad,
          .operand = Input(id)};
}

Instruction RegionReader::Compute(NodeId id, ExpressionDraft& draft) {
  const ir::Node& node = graph_[id];
  const int a = Emit(node.inputs[0], draft);
  switch (node.op) {
    case Op::kAdd:
      return {.opcode = Opcode::kAdd, .a = a, .b = Emit(node.inputs[1], draft)};
    case Op::kMul:
      return {.opcode = Opcode::kMul, .a = a, .b = Emit(node.inputs[1], draft)};
    case Op::kSilu:
      return {.opcode = Opcode::kSilu, .a = a};
    case Op::kGeluTanh:
      return {.opcode = Opcode::kGeluTanh, .a = a};
    case Op::kRope:
      return {.opcode = Opcode::kRope,
              .a = a,
              .operand = Input(node.inputs[1]),
              .head_size = static_cast<int>(graph_[node.inputs[1]].type.shape[1])};
    case Op::kCausalMask:
      return {.opcode = Opcode::kCausalMask, .a = a};
    default:
      expressible_ = false;
      return {};
  }
}

// Keys and values may lie differently in a page, so the cache's readers decide how it is written.
Instruction RegionReader::StoreInCache(NodeId write, int value) {
  Instruction store{.opcode = Opcode::kStoreValue,
                    .a = value,
                    .operand = Output(write),
                    .head_size = static_cast<int>(graph_[write].type.shape[1])};
  const ir::Node* first_reader = nullptr;
  for (const ir::Node& node : graph_.nodes) {
    if (!absl::c_contains(node.inputs, write)) continue;
    if (first_reader == nullptr) first_reader = &node;
    if (node.op != first_reader->op || node.attribute != first_reader->attribute) {
      expressible_ = false;
    }
    store.opcode = node.op == Op::kScores ? Opcode::kStoreKey : Opcode::kStoreValue;
    store.head_size = static_cast<int>(node.attribute);
  }
  return store;
}

}  // namespace llmc
