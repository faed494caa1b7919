#include "frontend/models/decoder.h"

#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace llmc {
namespace {

using ir::Value;

struct Projection {
  std::string name;
  Tensor weight;
  std::optional<Tensor> bias;

  // The projection onto `count` of this one's outputs.
  Projection Part(std::string part_name, int64_t first, int64_t count) const {
    const auto source_row = [first](int64_t row) { return first + row; };
    Projection part{std::move(part_name), SelectRows(weight, count, source_row)};
    if (bias) part.bias = SelectRows(*bias, count, source_row);
    return part;
  }
};

Value Normalize(ModelBuilder& model, Norm norm, const std::string& name, Value x) {
  const Hyperparameters& hyper = model.hyperparameters();
  const Value gain = model.Vector(name + ".weight", hyper.width);
  if (norm == Norm::kRms) return RmsNorm(x, gain, hyper.norm_epsilon);
  return LayerNorm(x, gain, model.Vector(name + ".bias", hyper.width), hyper.norm_epsilon);
}

class Layer {
 public:
  Layer(ModelBuilder& model, const DecoderBlock& block, int64_t index)
      : model_(model),
        hyper_(model.hyperparameters()),
        block_(block),
        prefix_(absl::StrCat("blk.", index, ".")),
        query_width_(hyper_.heads * hyper_.head_size),
        kv_width_(hyper_.kv_heads * hyper_.head_size) {}

  Value Forward(Value h) {
    h = h + Attention(Normalize(model_, block_.norm, prefix_ + "attn_norm", h));
    return h + FeedForward(Normalize(model_, block_.norm, prefix_ + "ffn_norm", h));
  }

 private:
  Value Attention(Value x) {
    const auto [query, key, value] = LoadQkv();
    const Value q = Rotate(Apply(query, x));
    const Value keys = Remember("key_cache", Rotate(Apply(key, x)));
    const Value values = Remember("value_cache", Apply(value, x));

    const int head_size = static_cast<int>(hyper_.head_size);
    const float scale = 1 / std::sqrt(static_cast<float>(head_size));
    const Value scores = Scores(q, keys, head_size) * scale;
    const Value weights = Softmax(CausalMask(scores, model_.graph().Positions()));
    return Apply(Load("attn_output", hyper_.width, query_width_), Mix(weights, values, head_size));
  }

  Value FeedForward(Value x) {
    const auto widen = [&](const std::string& name) {
      return Apply(Load(name, hyper_.ffn_width, hyper_.width), x);
    };
    Value hidden = block_.activation(widen(block_.gated ? "ffn_gate" : "ffn_up"));
    if (block_.gated) hidden = hidden * widen("ffn_up");
    return Apply(Load("ffn_down", hyper_.width, hyper_.ffn_width), hidden);
  }

  Value Rotate(Value x) const { return block_.rotation ? Rope(x, *block_.rotation) : x; }

  Value Remember(const std::string& cache, Value x) {
    return CacheWrite(model_.graph().Cache(prefix_ + cache, kv_width_), x);
  }

  Value Apply(const Projection& projection, Value x) {
    const Value y = Matmul(x, model_.AddMatrix(projection.name + ".weight", projection.weight));
    return projection.bias ? y + model_.AddVector(projection.name + ".bias", *projection.bias) : y;
  }

  Projection Load(const std::string& module, int64_t outputs, int64_t inputs) {
    const std::string name = prefix_ + module;
    Projection projection{name, model_.LoadMatrix(name + ".weight", outputs, inputs)};
    if (block_.always_biased || model_.Has(name + ".bias")) {
      projection.bias = model_.LoadVector(name + ".bias", outputs);
    }
    return projection;
  }

  std::array<Projection, 3> LoadQkv() {
    if (!block_.fused_qkv) {
      return {Load("attn_q", query_width_, hyper_.width), Load("attn_k", kv_width_, hyper_.width),
              Load("attn_v", kv_width_, hyper_.width)};
    }
    const Projection fused = Load("attn_qkv", query_width_ + 2 * kv_width_, hyper_.width);
    return {fused.Part(prefix_ + "attn_q", 0, query_width_),
            fused.Part(prefix_ + "attn_k", query_width_, kv_width_),
            fused.Part(prefix_ + "attn_v", query_width_ + kv_width_, kv_width_)};
  }

  ModelBuilder& model_;
  const Hyperparameters& hyper_;
  const DecoderBlock& block_;
  std::string prefix_;
  int64_t query_width_;
  int64_t kv_width_;
};

Value VocabularyMatrix(ModelBuilder& model, const std::string& name) {
  return model.Matrix(name, model.hyperparameters().vocabulary, model.hyperparameters().width);
}

}  // namespace

Value EmbedTokens(ModelBuilder& model) {
  const Value table = VocabularyMatrix(model, "token_embd.weight");
  return Lookup(table, model.graph().TokenIds());
}

Value Decoder(ModelBuilder& model, const DecoderBlock& block, Value embeddings) {
  const Hyperparameters& hyper = model.hyperparameters();
  model.Require(hyper.heads % hyper.kv_heads == 0,
                "the number of attention heads is not a multiple of the number of KV heads");
  Value h = embeddings;
  for (int64_t index = 0; index < hyper.layers && model.graph().ok(); ++index) {
    h = Layer(model, block, index).Forward(h);
  }
  h = Normalize(model, block.norm, "output_norm", SelectRows(h, model.graph().OutputRows()));
  return Matmul(h,
                VocabularyMatrix(model, hyper.tied_output ? "token_embd.weight" : "output.weight"));
}

}  // namespace llmc
