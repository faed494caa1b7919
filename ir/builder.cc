#include "ir/builder.h"

#include <utility>

#include "base/status.h"
#include "ir/region.h"
#include "ir/type_inference.h"
#include "ir/verifier.h"

namespace llmc::ir {
namespace {

Value Apply(Op op, std::initializer_list<Value> operands, float attribute = 0) {
  Node node{.op = op, .attribute = attribute};
  for (const Value& operand : operands) node.inputs.push_back(operand.id);
  return operands.begin()->builder->Append(std::move(node));
}

}  // namespace

const Type& Value::type() const { return builder->TypeOf(id); }

Value Builder::Weight(std::string name, const WeightForm& form, Shape shape) {
  return Append({.op = Op::kWeight,
                 .type = {Kind::kWeight, std::move(shape), form},
                 .name = std::move(name)});
}

Value Builder::Cache(std::string name, Dim width) {
  return Append(
      {.op = Op::kCache, .type = {Kind::kCache, {kContext, width}}, .name = std::move(name)});
}

Value Builder::Append(Node node) {
  if (status_.ok()) {
    absl::StatusOr<Type> type = InferType(graph_, node);
    Fail(type.status());
    if (type.ok()) node.type = *std::move(type);
  }
  if (IsSource(node.op)) {
    for (const NodeId source : sources_) {
      if (graph_[source] == node) return {this, source};
    }
    sources_.push_back(graph_.size());
  } else {
    node.region = graph_.size();
  }
  graph_.nodes.push_back(std::move(node));
  return {this, graph_.size() - 1};
}

absl::StatusOr<Graph> Builder::Finish(Value logits) && {
  RETURN_IF_ERROR(status_);
  graph_.output = logits.id;
  Graph graph = Schedule(graph_);
  RETURN_IF_ERROR(Verify(graph));
  return graph;
}

Value operator+(Value x, Value y) { return Apply(Op::kAdd, {x, y}); }
Value operator*(Value x, Value y) { return Apply(Op::kMul, {x, y}); }
Value operator*(Value x, float factor) { return x * x.builder->Constant(factor); }
Value Silu(Value x) { return Apply(Op::kSilu, {x}); }
Value GeluTanh(Value x) { return Apply(Op::kGeluTanh, {x}); }
Value Rope(Value x, Value rotation) { return Apply(Op::kRope, {x, rotation}); }
Value CacheWrite(Value cache, Value x) { return Apply(Op::kCacheWrite, {cache, x}); }
Value Lookup(Value table, Value indices) { return Apply(Op::kLookup, {table, indices}); }
Value SelectRows(Value x, Value indices) { return Apply(Op::kSelectRows, {x, indices}); }
Value Matmul(Value x, Value weight) { return Apply(Op::kMatmul, {x, weight}); }
Value Softmax(Value x) { return Apply(Op::kSoftmax, {x}); }

Value CausalMask(Value scores, Value positions) {
  return Apply(Op::kCausalMask, {scores, positions});
}

Value Rotation(Value positions, Value frequencies) {
  return Apply(Op::kRotation, {positions, frequencies});
}

Value RmsNorm(Value x, Value gain, float epsilon) {
  return Apply(Op::kRmsNorm, {x, gain}, epsilon);
}

Value LayerNorm(Value x, Value gain, Value bias, float epsilon) {
  return Apply(Op::kLayerNorm, {x, gain, bias}, epsilon);
}

Value Scores(Value queries, Value keys, int head_size) {
  return Apply(Op::kScores, {queries, keys}, head_size);
}

Value Mix(Value weights, Value values, int head_size) {
  return Apply(Op::kMix, {weights, values}, head_size);
}

}  // namespace llmc::ir
