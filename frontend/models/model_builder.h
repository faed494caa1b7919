#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "frontend/description.h"
#include "frontend/model.h"
#include "ir/builder.h"

namespace llmc {

// Gives model code its weights by canonical name. As in ir::Builder, the first error sticks and
// Finish reports it.
class ModelBuilder {
 public:
  explicit ModelBuilder(const Description& description) : description_(description) {}

  const Hyperparameters& hyperparameters() const { return description_.hyperparameters; }
  ir::Builder& graph() { return graph_; }
  // Records that the model's settings make no sense together, unless `condition` holds.
  void Require(bool condition, std::string_view complaint);

  bool Has(std::string_view name) const;

  // Checks a stored tensor's shape and undoes its arrangement. A vector comes as one f32 column, so
  // that whatever selects a matrix's rows also applies to its bias. After an error, the tensor has
  // the right size and cannot be read.
  Tensor LoadMatrix(std::string_view name, int64_t rows, int64_t columns);
  Tensor LoadVector(std::string_view name, int64_t size);

  // Makes a tensor a weight of the graph.
  ir::Value AddMatrix(const std::string& name, Tensor matrix);
  ir::Value AddVector(const std::string& name, const Tensor& column);

  // Load, then Add.
  ir::Value Matrix(const std::string& name, int64_t rows, int64_t columns);
  ir::Value Vector(const std::string& name, int64_t size);

  // A model with its graph and weights filled in.
  absl::StatusOr<Model> Finish(ir::Value logits) &&;

 private:
  Tensor Load(std::string_view name, const std::vector<int64_t>& shape);
  absl::StatusOr<Tensor> ViewAt(const TensorLocation& location, std::vector<int64_t> shape) const;

  const Description& description_;
  ir::Builder graph_;
  ir::WeightTable weights_;
  absl::flat_hash_set<std::string> used_keys_;
};

}  // namespace llmc
