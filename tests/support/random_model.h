// Models with random weights, for testing what comes after the frontend.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "compiler/compile.h"
#include "frontend/model.h"
#include "ir/builder.h"
#include "runtime/plan/plan_file.h"

namespace llmc {

// Builds a graph, inventing each weight as it is named. Activations keep a spread of about 1.
class RandomModelBuilder {
 public:
  explicit RandomModelBuilder(int vocabulary_size) : vocabulary_size_(vocabulary_size) {}

  ir::Builder& graph() { return builder_; }

  ir::Value Weight(const Tensor& tensor, bool is_vector = false);
  ir::Value Vector(int width, float spread = 1);
  // Values near 1, so that what a norm gives stays normally distributed.
  ir::Value Gain(int width);
  ir::Value Embed(int width, const WeightForm& form = kF32Form, float spread = 1);
  ir::Value Project(ir::Value x, int width, const WeightForm& form = kF32Form);
  ir::Value Rotation(int head_size);
  ir::Value Attend(ir::Value queries, ir::Value keys, ir::Value values, int head_size);
  ir::Value OutputRows(ir::Value x) { return ir::SelectRows(x, builder_.OutputRows()); }

  // Called once. The logits have a column for each token of the vocabulary.
  Model Finish(ir::Value logits);

 private:
  std::string NewName(std::string_view kind);

  int vocabulary_size_;
  ir::Builder builder_;
  ir::WeightTable weights_;
  uint32_t names_ = 0;
};

struct DecoderShape {
  int layers = 2;
  int width = 64;
  int heads = 4;
  int kv_heads = 2;
  int hidden = 96;
  int vocabulary = 101;
  WeightForm form = kF32Form;
  // LayerNorm, biases, GELU and learned positions, in place of RMSNorm, a gated unit and RoPE.
  bool like_gpt2 = false;
};

Model RandomDecoder(const DecoderShape& shape);

absl::StatusOr<std::shared_ptr<const PlanFile>> CompileAndOpen(Model model,
                                                               const CompileOptions& options);

}  // namespace llmc
