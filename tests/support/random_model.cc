#include "tests/support/random_model.h"

#include <cmath>
#include <optional>
#include <utility>

#include "base/status.h"
#include "tests/support/files.h"
#include "tests/support/random_weights.h"

namespace llmc {

using ir::Value;

namespace {

constexpr int kContextLength = 1024;

int WidthOf(Value x) { return static_cast<int>(x.type().shape[1]); }

}  // namespace

std::string RandomModelBuilder::NewName(std::string_view kind) {
  return absl::StrCat(kind, names_++);
}

Value RandomModelBuilder::Weight(const Tensor& tensor, bool is_vector) {
  const std::string name = NewName(is_vector ? "vector" : "matrix");
  weights_[name] = tensor;
  return builder_.Weight(
      name, tensor.form,
      is_vector ? ir::Shape{tensor.columns} : ir::Shape{tensor.rows, tensor.columns});
}

Value RandomModelBuilder::Vector(int width, float spread) {
  return Weight(RandomTensor(kF32Form, 1, width, spread, names_), /*is_vector=*/true);
}

Value RandomModelBuilder::Gain(int width) {
  std::vector<float> gains = Decode(RandomTensor(kF32Form, 1, width, /*spread=*/0.2F, names_));
  for (float& gain : gains) gain += 1;
  return Weight(TensorFromValues(std::move(gains), 1, width), /*is_vector=*/true);
}

Value RandomModelBuilder::Embed(int width, const WeightForm& form, float spread) {
  return ir::Lookup(Weight(RandomTensor(form, vocabulary_size_, width, spread, names_)),
                    builder_.TokenIds());
}

Value RandomModelBuilder::Project(Value x, int width, const WeightForm& form) {
  const float spread = 1 / std::sqrt(static_cast<float>(WidthOf(x)));
  return ir::Matmul(x, Weight(RandomTensor(form, width, WidthOf(x), spread, names_)));
}

Value RandomModelBuilder::Rotation(int head_size) {
  std::vector<float> frequencies(head_size / 2);
  for (int i = 0; i < head_size / 2; ++i) frequencies[i] = std::pow(1e4F, -2.0F * i / head_size);
  return ir::Rotation(builder_.Positions(),
                      Weight(TensorFromValues(frequencies, 1, head_size / 2), /*is_vector=*/true));
}

Value RandomModelBuilder::Attend(Value queries, Value keys, Value values, int head_size) {
  keys = ir::CacheWrite(builder_.Cache(NewName("keys"), WidthOf(keys)), keys);
  values = ir::CacheWrite(builder_.Cache(NewName("values"), WidthOf(values)), values);
  const Value scores = ir::Scores(queries, keys, head_size) * (1 / std::sqrt(1.0F * head_size));
  return ir::Mix(ir::Softmax(ir::CausalMask(scores, builder_.Positions())), values, head_size);
}

Model RandomModelBuilder::Finish(Value logits) {
  Model model{.graph = std::move(builder_).Finish(logits).value(), .weights = std::move(weights_)};
  model.info.name = "random";
  model.info.vocabulary_size = vocabulary_size_;
  model.info.context_length = kContextLength;
  return model;
}

Model RandomDecoder(const DecoderShape& shape) {
  RandomModelBuilder b(shape.vocabulary);
  const int head_size = shape.width / shape.heads;
  const auto norm = [&](Value x) {
    const Value gain = b.Gain(shape.width);
    return shape.like_gpt2 ? ir::LayerNorm(x, gain, b.Vector(shape.width, 0.2F), 1e-5F)
                           : ir::RmsNorm(x, gain, 1e-5F);
  };
  const auto linear = [&](Value x, int width) {
    const Value product = b.Project(x, width, shape.form);
    return shape.like_gpt2 ? product + b.Vector(width, 0.2F) : product;
  };

  Value h = b.Embed(shape.width, shape.form);
  std::optional<Value> rotation;
  if (shape.like_gpt2) {
    h = h + ir::Lookup(b.Weight(RandomTensor(kF32Form, kContextLength, shape.width, 1, 0)),
                       b.graph().Positions());
  } else {
    rotation = b.Rotation(head_size);
  }
  const auto rotate = [&](Value x) { return rotation ? ir::Rope(x, *rotation) : x; };

  for (int layer = 0; layer < shape.layers; ++layer) {
    Value x = norm(h);
    const Value queries = rotate(linear(x, shape.width));
    const Value keys = rotate(linear(x, shape.kv_heads * head_size));
    const Value values = linear(x, shape.kv_heads * head_size);
    h = h + linear(b.Attend(queries, keys, values, head_size), shape.width);
    x = norm(h);
    const Value up = linear(x, shape.hidden);
    h = h + linear(shape.like_gpt2 ? ir::GeluTanh(up) : ir::Silu(linear(x, shape.hidden)) * up,
                   shape.width);
  }
  return b.Finish(b.Project(norm(b.OutputRows(h)), shape.vocabulary, shape.form));
}

absl::StatusOr<std::shared_ptr<const PlanFile>> CompileAndOpen(Model model,
                                                               const CompileOptions& options) {
  const ScratchDirectory directory;  // The mapping outlives the file's name.
  ASSIGN_OR_RETURN(Compilation compilation, Compilation::Lower(std::move(model), options));
  RETURN_IF_ERROR(compilation.Write(directory / "plan.bin"));
  return PlanFile::Open(directory / "plan.bin");
}

}  // namespace llmc
