// The reference: plain f32 code that defines what each op means. It is slow on purpose.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "ir/weight_table.h"

namespace llmc::ir {

struct StepInputs {
  // One entry a token.
  std::vector<int32_t> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> sequences;

  std::vector<int32_t> output_rows;
};

class Evaluator {
 public:
  // Sees each activation as it is computed, and may replace its values.
  using Observer = std::function<void(NodeId id, std::vector<float>& values)>;

  // The graph is verified, and it and the weights outlive the evaluator.
  Evaluator(const Graph& graph, const WeightTable& weights, int context)
      : graph_(graph), weights_(weights), context_(context) {}

  // Returns the logits, and keeps what the step wrote to the caches.
  std::vector<float> Run(const StepInputs& step, const Observer& observer = nullptr);

 private:
  using Values = std::vector<float>;

  Values Evaluate(const Node& node);
  Values Binary(const Node& node) const;
  Values Rope(const Node& node) const;
  Values CausalMask(const Node& node) const;
  void WriteCache(const Node& node);
  Values TakeRows(const Node& node) const;
  Values Rotation(const Node& node) const;
  Values Matmul(const Node& node) const;
  Values Norm(const Node& node) const;
  Values Softmax(const Node& node) const;
  Values Attend(const Node& node) const;

  const Values& Input(const Node& node, int index) const { return values_[node.inputs[index]]; }
  size_t Count(const Type& type) const;

  const Graph& graph_;
  const WeightTable& weights_;
  int context_;
  const StepInputs* step_ = nullptr;
  std::vector<Values> values_;
  // Rows by cache node, sequence and position.
  absl::flat_hash_map<std::tuple<NodeId, int32_t, int32_t>, Values> caches_;
};

}  // namespace llmc::ir
