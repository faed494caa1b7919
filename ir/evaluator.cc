#include "ir/evaluator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/float16.h"

namespace llmc::ir {
namespace {

float Dot(const float* x, const float* y, size_t size) {
  // Several partial sums round less than one, and let the compiler use vectors.
  std::array<float, 8> sums{};
  size_t i = 0;
  for (; i + sums.size() <= size; i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += x[i + lane] * y[i + lane];
  }
  return std::inner_product(x + i, x + size, y + i, std::reduce(sums.begin(), sums.end()));
}

float Silu(float x) { return x / (1 + std::exp(-x)); }

float GeluTanh(float x) {
  const float factor = std::sqrt(2 / std::numbers::pi_v<float>);
  return 0.5F * x * (1 + std::tanh(factor * (x + 0.044715F * x * x * x)));
}

float RoundToCache(float x) { return F16ToFloat(FloatToF16(std::clamp(x, -kMaxF16, kMaxF16))); }

std::vector<float> Map(std::vector<float> values, float (*function)(float)) {
  std::ranges::transform(values, values.begin(), function);
  return values;
}

std::vector<float> RowOf(const Tensor& tensor, int64_t row) {
  return Decode(SelectRows(tensor, 1, [row](int64_t) { return row; }));
}

}  // namespace

std::vector<float> Evaluator::Run(const StepInputs& step, const Observer& observer) {
  step_ = &step;
  values_.assign(graph_.size(), {});
  for (NodeId id = 0; id < graph_.size(); ++id) {
    values_[id] = Evaluate(graph_[id]);
    if (observer && IsActivation(graph_[id].type)) observer(id, values_[id]);
  }
  return values_[graph_.output];
}

size_t Evaluator::Count(const Type& type) const {
  size_t count = 1;
  for (const Dim dim : type.shape) {
    count *= dim == kTokens    ? step_->tokens.size()
             : dim == kOutputs ? step_->output_rows.size()
             : dim == kContext ? context_
                               : dim;
  }
  return count;
}

// Indices, matrices and caches have no values here: their users read them where they are.
Evaluator::Values Evaluator::Evaluate(const Node& node) {
  switch (node.op) {
    case Op::kTokenIds:
    case Op::kPositions:
    case Op::kOutputRows:
    case Op::kCache:
      return {};
    case Op::kWeight:
      return IsVector(node.type) ? Decode(weights_.at(node.name)) : Values();
    case Op::kConstant:
      return {node.attribute};
    case Op::kAdd:
    case Op::kMul:
      return Binary(node);
    case Op::kSilu:
      return Map(Input(node, 0), Silu);
    case Op::kGeluTanh:
      return Map(Input(node, 0), GeluTanh);
    case Op::kRope:
      return Rope(node);
    case Op::kCausalMask:
      return CausalMask(node);
    case Op::kCacheWrite:
      WriteCache(node);
      return {};
    case Op::kLookup:
    case Op::kSelectRows:
      return TakeRows(node);
    case Op::kRotation:
      return Rotation(node);
    case Op::kMatmul:
      return Matmul(node);
    case Op::kRmsNorm:
    case Op::kLayerNorm:
      return Norm(node);
    case Op::kSoftmax:
      return Softmax(node);
    case Op::kScores:
    case Op::kMix:
      return Attend(node);
  }
  return {};
}

Evaluator::Values Evaluator::Binary(const Node& node) const {
  Values out = Input(node, 0);
  const Values& y = Input(node, 1);
  for (size_t i = 0; i < out.size(); ++i) {
    out[i] = node.op == Op::kAdd ? out[i] + y[i % y.size()] : out[i] * y[i % y.size()];
  }
  return out;
}

Evaluator::Values Evaluator::Rope(const Node& node) const {
  const Values& x = Input(node, 0);
  const size_t width = node.type.shape[1];
  const size_t head_size = graph_[node.inputs[1]].type.shape[1];
  Values out(x.size());
  for (size_t i = 0; i < x.size(); i += 2) {
    const float* turn = &Input(node, 1)[i / width * head_size + i % head_size];
    out[i] = x[i] * turn[0] - x[i + 1] * turn[1];
    out[i + 1] = x[i] * turn[1] + x[i + 1] * turn[0];
  }
  return out;
}

Evaluator::Values Evaluator::CausalMask(const Node& node) const {
  Values out = Input(node, 0);
  const size_t width = node.type.shape[1] * context_;
  for (size_t i = 0; i < out.size(); ++i) {
    if (i % context_ > step_->positions[i / width])
      out[i] = -std::numeric_limits<float>::infinity();
  }
  return out;
}

void Evaluator::WriteCache(const Node& node) {
  const size_t width = node.type.shape[1];
  for (size_t token = 0; token < step_->tokens.size(); ++token) {
    const float* row = &Input(node, 1)[token * width];
    caches_[{node.inputs[0], step_->sequences[token], step_->positions[token]}] =
        Map({row, row + width}, RoundToCache);
  }
}

Evaluator::Values Evaluator::TakeRows(const Node& node) const {
  const Op index_op = graph_[node.inputs[1]].op;
  const std::vector<int32_t>& indices = index_op == Op::kTokenIds    ? step_->tokens
                                        : index_op == Op::kPositions ? step_->positions
                                                                     : step_->output_rows;
  const size_t width = node.type.shape[1];
  Values out;
  for (const int32_t index : indices) {
    if (node.op == Op::kLookup) {
      std::ranges::copy(RowOf(weights_.at(graph_[node.inputs[0]].name), index),
                        std::back_inserter(out));
    } else {
      std::copy_n(&Input(node, 0)[index * width], width, std::back_inserter(out));
    }
  }
  return out;
}

Evaluator::Values Evaluator::Rotation(const Node& node) const {
  Values out;
  for (const int32_t position : step_->positions) {
    for (const float frequency : Input(node, 1)) {
      const float angle = static_cast<float>(position) * frequency;
      out.insert(out.end(), {std::cos(angle), std::sin(angle)});
    }
  }
  return out;
}

Evaluator::Values Evaluator::Matmul(const Node& node) const {
  const Tensor& matrix = weights_.at(graph_[node.inputs[1]].name);
  Values out(Count(node.type));
  for (int64_t column = 0; column < matrix.rows && !out.empty(); ++column) {
    const Values weights = RowOf(matrix, column);
    for (size_t row = 0; row < out.size() / matrix.rows; ++row) {
      out[row * matrix.rows + column] =
          Dot(&Input(node, 0)[row * matrix.columns], weights.data(), matrix.columns);
    }
  }
  return out;
}

Evaluator::Values Evaluator::Norm(const Node& node) const {
  const bool centered = node.op == Op::kLayerNorm;
  const size_t width = node.type.shape[1];
  Values out = Input(node, 0);
  for (size_t start = 0; start < out.size(); start += width) {
    float* row = &out[start];
    const float mean = centered ? std::reduce(row, row + width) / width : 0;
    for (size_t i = 0; i < width; ++i) row[i] -= mean;
    const float scale = 1 / std::sqrt(Dot(row, row, width) / width + node.attribute);
    for (size_t i = 0; i < width; ++i) {
      row[i] = row[i] * scale * Input(node, 1)[i] + (centered ? Input(node, 2)[i] : 0);
    }
  }
  return out;
}

Evaluator::Values Evaluator::Softmax(const Node& node) const {
  Values out = Input(node, 0);
  for (size_t start = 0; start < out.size(); start += context_) {
    const absl::Span<float> row(&out[start], context_);
    const float largest = std::ranges::max(row);
    for (float& value : row) value = std::exp(value - largest);
    const float sum = std::reduce(row.begin(), row.end());
    for (float& value : row) value /= sum;
  }
  return out;
}

// Scores and Mix visit the same cached heads: one reduces over a head, the other over positions.
Evaluator::Values Evaluator::Attend(const Node& node) const {
  const NodeId cache = graph_[node.inputs[1]].inputs[0];
  const size_t head_size = static_cast<size_t>(node.attribute);
  const size_t heads = (node.op == Op::kScores ? node : graph_[node.inputs[0]]).type.shape[1];
  const size_t group = heads / (graph_[cache].type.shape[1] / head_size);
  const Values& x = Input(node, 0);
  Values out(Count(node.type));
  for (size_t token = 0; token < step_->tokens.size(); ++token) {
    for (int32_t position = 0; position <= step_->positions[token]; ++position) {
      const Values& row = caches_.at({cache, step_->sequences[token], position});
      for (size_t head = 0; head < heads; ++head) {
        const float* cached = &row[head / group * head_size];
        const size_t vector = (token * heads + head) * head_size;
        const size_t score = (token * heads + head) * context_ + position;
        if (node.op == Op::kScores) {
          out[score] = Dot(&x[vector], cached, head_size);
        } else {
          for (size_t i = 0; i < head_size; ++i) out[vector + i] += x[score] * cached[i];
        }
      }
    }
  }
  return out;
}

}  // namespace llmc::ir
