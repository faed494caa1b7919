// Writes a graph as ordinary expressions.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "ir/graph.h"

namespace llmc::ir {

class Builder;

struct Value {
  Builder* builder = nullptr;
  NodeId id = 0;

  const Type& type() const;
};

// The first error sticks and Finish reports it, so model code checks nothing as it goes.
class Builder {
 public:
  Value TokenIds() { return Append({.op = Op::kTokenIds}); }
  Value Positions() { return Append({.op = Op::kPositions}); }
  Value OutputRows() { return Append({.op = Op::kOutputRows}); }
  Value Constant(float value) { return Append({.op = Op::kConstant, .attribute = value}); }
  // A matrix is [rows, columns]. A vector is [columns], in f32.
  Value Weight(std::string name, const WeightForm& form, Shape shape);
  Value Cache(std::string name, Dim width);

  // Infers the node's type. Equal sources are one node.
  Value Append(Node node);
  const Type& TypeOf(NodeId id) const { return graph_[id].type; }

  // Records an error found by the caller, unless there is an earlier one.
  void Fail(const absl::Status& status) { status_.Update(status); }
  bool ok() const { return status_.ok(); }
  absl::StatusOr<Graph> Finish(Value logits) &&;

 private:
  Graph graph_;
  std::vector<NodeId> sources_;
  absl::Status status_;
};

Value operator+(Value x, Value y);
Value operator*(Value x, Value y);
Value operator*(Value x, float factor);
Value Silu(Value x);
Value GeluTanh(Value x);
Value Rope(Value x, Value rotation);
Value CausalMask(Value scores, Value positions);
Value CacheWrite(Value cache, Value x);
Value Lookup(Value table, Value indices);
Value SelectRows(Value x, Value indices);
Value Rotation(Value positions, Value frequencies);
Value Matmul(Value x, Value weight);
Value RmsNorm(Value x, Value gain, float epsilon);
Value LayerNorm(Value x, Value gain, Value bias, float epsilon);
Value Scores(Value queries, Value keys, int head_size);
Value Softmax(Value x);
Value Mix(Value weights, Value values, int head_size);

}  // namespace llmc::ir
