#include "frontend/models/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

namespace llmc {
namespace {

float ScaleLikeLlama3(float frequency, const Llama3Scaling& scaling) {
  const float turns_in_context =
      static_cast<float>(scaling.original_context) * frequency / (2 * std::numbers::pi_v<float>);
  if (turns_in_context <= scaling.low_frequency_factor) return frequency / scaling.factor;
  if (turns_in_context >= scaling.high_frequency_factor) return frequency;
  const float kept = (turns_in_context - scaling.low_frequency_factor) /
                     (scaling.high_frequency_factor - scaling.low_frequency_factor);
  return std::lerp(frequency / scaling.factor, frequency, kept);
}

// In radians a position, and computed in f32 as the models were trained.
std::vector<float> Frequencies(const RopeSettings& rope, int64_t pairs) {
  std::vector<float> frequencies(pairs);
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const float exponent = static_cast<float>(pair) / static_cast<float>(pairs);
    const float frequency = 1 / std::pow(rope.base, exponent) / rope.linear_factor;
    frequencies[pair] = rope.llama3 ? ScaleLikeLlama3(frequency, *rope.llama3) : frequency;
  }
  return frequencies;
}

// This tensor is all that a GGUF keeps of Llama 3's scaling.
void DivideByStoredFactors(ModelBuilder& model, std::vector<float>& frequencies) {
  constexpr std::string_view kName = "rope_freqs.weight";
  if (!model.Has(kName)) return;
  const Tensor factors = model.LoadVector(kName, frequencies.size());
  if (!model.graph().ok()) return;
  std::ranges::transform(frequencies, Decode(factors), frequencies.begin(), std::divides());
}

}  // namespace

ir::Value RopeRotation(ModelBuilder& model) {
  const Hyperparameters& hyper = model.hyperparameters();
  model.Require(hyper.head_size % 2 == 0, "rotary embeddings need an even head size");
  const int64_t pairs = hyper.head_size / 2;
  std::vector<float> values = Frequencies(hyper.rope, pairs);
  DivideByStoredFactors(model, values);
  const ir::Value frequencies =
      model.AddVector("rope_frequencies", TensorFromValues(std::move(values), pairs, 1));
  return Rotation(model.graph().Positions(), frequencies);
}

RopeSettings ReadRopeConfig(Settings& config, int64_t context) {
  const std::string group = config.Has("rope_scaling") ? "rope_scaling." : "rope_parameters.";
  const auto grouped_or_not = [&](const std::string& key) {
    return config.Has(group + key) ? group + key : key;
  };
  config.SupportOnly<float>(grouped_or_not("partial_rotary_factor"), {1});
  config.SupportOnly<bool>("rope_interleaved", {false});
  RopeSettings rope{.base = config.Positive(grouped_or_not("rope_theta"), RopeSettings().base)};

  const std::string type_key = group + (config.Has(group + "rope_type") ? "rope_type" : "type");
  const auto type = config.Get<std::string>(type_key, "default");
  if (type == "linear") {
    rope.linear_factor = config.Positive(group + "factor");
  } else if (type == "llama3") {
    rope.llama3 = {.factor = config.Positive(group + "factor"),
                   .low_frequency_factor = config.Positive(group + "low_freq_factor"),
                   .high_frequency_factor = config.Positive(group + "high_freq_factor"),
                   .original_context =
                       config.Count(grouped_or_not("original_max_position_embeddings"), context)};
  } else if (type != "default") {
    config.Refuse(type_key, type);
  }
  return rope;
}

}  // namespace llmc
