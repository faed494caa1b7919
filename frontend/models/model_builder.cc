#include "frontend/models/model_builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"

namespace llmc {
namespace {

Tensor InterleaveHalves(Tensor tensor, int64_t head_size) {
  const int64_t rows = tensor.rows;
  return SelectRows(std::move(tensor), rows, [head_size](int64_t row) {
    const int64_t in_head = row % head_size;
    return row - in_head + in_head / 2 + in_head % 2 * (head_size / 2);
  });
}

}  // namespace

void ModelBuilder::Require(bool condition, std::string_view complaint) {
  if (!condition) graph_.Fail(Invalid(description_.path, ": ", complaint));
}

bool ModelBuilder::Has(std::string_view name) const {
  return description_.tensors.contains(description_.locate(name).key);
}

absl::StatusOr<Tensor> ModelBuilder::ViewAt(const TensorLocation& location,
                                            std::vector<int64_t> shape) const {
  const auto found = description_.tensors.find(location.key);
  if (found == description_.tensors.end()) {
    return Invalid(description_.path, ": the tensor ", location.key, " is missing");
  }
  const StoredTensor& stored = found->second;
  const bool transposed = location.arrangement == Arrangement::kTransposed && shape.size() == 2;
  if (transposed) std::ranges::reverse(shape);
  if (stored.shape != shape) {
    return Invalid(stored.path, ": the tensor ", stored.name, " has the shape [",
                   absl::StrJoin(stored.shape, ", "), "], but the model's settings call for [",
                   absl::StrJoin(shape, ", "), "]");
  }
  return transposed ? TransposedView(stored) : View(stored);
}

Tensor ModelBuilder::Load(std::string_view name, const std::vector<int64_t>& shape) {
  const TensorLocation location = description_.locate(name);
  used_keys_.insert(location.key);
  absl::StatusOr<Tensor> view = ViewAt(location, shape);
  graph_.Fail(view.status());
  const bool is_vector = shape.size() == 1;
  if (!graph_.ok()) return {kF32Form, shape[0], is_vector ? 1 : shape[1]};

  Tensor tensor = is_vector ? TensorFromValues(Decode(*view), shape[0], 1) : *std::move(view);
  if (location.arrangement != Arrangement::kRopeHalves) return tensor;
  return InterleaveHalves(std::move(tensor), hyperparameters().head_size);
}

Tensor ModelBuilder::LoadMatrix(std::string_view name, int64_t rows, int64_t columns) {
  return Load(name, {rows, columns});
}

Tensor ModelBuilder::LoadVector(std::string_view name, int64_t size) { return Load(name, {size}); }

ir::Value ModelBuilder::AddMatrix(const std::string& name, Tensor matrix) {
  const ir::Value weight = graph_.Weight(name, matrix.form, {matrix.rows, matrix.columns});
  weights_[name] = std::move(matrix);
  return weight;
}

ir::Value ModelBuilder::AddVector(const std::string& name, const Tensor& column) {
  if (graph_.ok()) weights_[name] = TensorFromValues(Decode(column), 1, column.rows);
  return graph_.Weight(name, kF32Form, {column.rows});
}

ir::Value ModelBuilder::Matrix(const std::string& name, int64_t rows, int64_t columns) {
  return AddMatrix(name, LoadMatrix(name, rows, columns));
}

ir::Value ModelBuilder::Vector(const std::string& name, int64_t size) {
  return AddVector(name, LoadVector(name, size));
}

absl::StatusOr<Model> ModelBuilder::Finish(ir::Value logits) && {
  ASSIGN_OR_RETURN(ir::Graph graph, std::move(graph_).Finish(logits));
  for (const auto& [key, stored] : description_.tensors) {
    if (used_keys_.contains(key)) continue;
    return Unsupported(stored.path, ": the tensor ", stored.name,
                       " has no place in this family, so this variant of it is not supported");
  }
  return Model{.graph = std::move(graph), .weights = std::move(weights_)};
}

}  // namespace llmc
