#include "frontend/gguf/describe_gguf.h"

#include <filesystem>

#include "base/status.h"
#include "frontend/models/family.h"
#include "frontend/settings.h"

namespace llmc {
namespace {

RopeSettings ReadRope(Settings& settings, int64_t head_size) {
  settings.SupportOnly<int64_t>("rope.dimension_count", {head_size});
  settings.SupportOnly<std::string>("rope.scaling.type", {"none", "linear"});
  settings.SupportOnly<float>("rope.scaling.attn_factor", {1});
  RopeSettings rope{.base = settings.Positive("rope.freq_base", RopeSettings().base)};
  // The second key is an older spelling. A factor of zero means that there is none.
  const std::string_view factor =
      settings.Has("rope.scaling.factor") ? "rope.scaling.factor" : "rope.scale_linear";
  if (settings.Get<std::string>("rope.scaling.type", "linear") == "linear" &&
      settings.Get<float>(factor, 0) != 0) {
    rope.linear_factor = settings.Positive(factor);
  }
  return rope;
}

Hyperparameters ReadHyperparameters(Settings& settings) {
  settings.SupportOnly<int64_t>("expert_count", {0});
  settings.SupportOnly<bool>("attention.causal", {true});
  Hyperparameters hyper{.context = settings.Count("context_length"),
                        .layers = settings.Count("block_count"),
                        .width = settings.Count("embedding_length"),
                        .ffn_width = settings.Count("feed_forward_length"),
                        .heads = settings.Count("attention.head_count")};
  hyper.kv_heads = settings.Count("attention.head_count_kv", hyper.heads);
  hyper.head_size = settings.Count("attention.key_length", hyper.width / hyper.heads);
  settings.SupportOnly<int64_t>("attention.value_length", {hyper.head_size});
  const std::string_view rms_epsilon = "attention.layer_norm_rms_epsilon";
  hyper.norm_epsilon =
      settings.Positive(settings.Has(rms_epsilon) ? rms_epsilon : "attention.layer_norm_epsilon");
  hyper.rope = ReadRope(settings, hyper.head_size);
  RefuseSlidingWindow(settings, "attention.sliding_window", hyper.context);
  return hyper;
}

// No key is sure to hold it.
absl::StatusOr<int64_t> VocabularySize(const Description& description) {
  const auto embedding = description.tensors.find("token_embd.weight");
  if (embedding == description.tensors.end()) {
    return Invalid(description.path, " is not a whole model: it has no token_embd.weight");
  }
  const std::vector<int64_t>& shape = embedding->second.shape;
  if (shape.size() == 2 && shape[0] >= 1 && shape[0] <= kMaxCount) return shape[0];
  return Invalid(description.path, " is damaged: token_embd.weight has an impossible shape");
}

absl::Status ReadGenerationSettings(const Metadata& metadata, Description& description) {
  Settings settings(metadata);
  for (const std::string_view kind : {"eos", "eot", "eom"}) {
    absl::c_copy(settings.Integers(absl::StrCat("tokenizer.ggml.", kind, "_token_id")),
                 std::back_inserter(description.end_tokens));
  }
  description.sampling.temperature = settings.GetIfPresent<float>("general.sampling.temp");
  description.sampling.top_k = settings.GetIfPresent<int64_t>("general.sampling.top_k");
  description.sampling.top_p = settings.GetIfPresent<float>("general.sampling.top_p");
  description.sampling.min_p = settings.GetIfPresent<float>("general.sampling.min_p");
  description.sampling.repeat_penalty =
      settings.GetIfPresent<float>("general.sampling.penalty_repeat");
  return settings.status();
}

}  // namespace

absl::StatusOr<Description> DescribeGguf(const GgufFile& gguf) {
  Description description{.path = gguf.metadata.source()};
  ASSIGN_OR_RETURN(description.family, FindFamily(gguf.metadata, "general.architecture"));
  ASSIGN_OR_RETURN(description.name,
                   gguf.metadata.Get<std::string>("general.name",
                                                  std::filesystem::path(description.path).stem()));
  ASSIGN_OR_RETURN(description.tensors, KeyByName(gguf.tensors));
  description.locate = [](std::string_view name) { return TensorLocation{std::string(name)}; };

  Settings settings(gguf.metadata, absl::StrCat(description.family->name, "."));
  description.hyperparameters = ReadHyperparameters(settings);
  RETURN_IF_ERROR(settings.status());
  ASSIGN_OR_RETURN(description.hyperparameters.vocabulary, VocabularySize(description));
  description.hyperparameters.tied_output = !description.tensors.contains("output.weight");
  RETURN_IF_ERROR(ReadGenerationSettings(gguf.metadata, description));
  return description;
}

}  // namespace llmc
