// GPT-2: learned positions, layer norm, biases everywhere and a GELU feed-forward.
#include <string>

#include "frontend/models/decoder.h"
#include "frontend/models/family.h"

namespace llmc {
namespace {

ir::Value Logits(ModelBuilder& model) {
  const Hyperparameters& hyper = model.hyperparameters();
  const ir::Value tokens = EmbedTokens(model);
  const ir::Value positions = model.Matrix("position_embd.weight", hyper.context, hyper.width);
  const DecoderBlock block{
      .norm = Norm::kLayer, .fused_qkv = true, .always_biased = true, .activation = ir::GeluTanh};
  return Decoder(model, block, tokens + Lookup(positions, model.graph().Positions()));
}

Hyperparameters ReadConfig(Settings& config) {
  config.SupportOnly<std::string>("activation_function",
                                  {"gelu_new", "gelu_fast", "gelu_pytorch_tanh"});
  config.SupportOnly<bool>("scale_attn_weights", {true});
  config.SupportOnly<bool>("scale_attn_by_inverse_layer_idx", {false});
  config.SupportOnly<bool>("add_cross_attention", {false});
  Hyperparameters hyper{.vocabulary = config.Count("vocab_size"),
                        .context = config.Count("n_positions", 1024),
                        .layers = config.Count("n_layer"),
                        .width = config.Count("n_embd"),
                        .heads = config.Count("n_head"),
                        .norm_epsilon = config.Positive("layer_norm_epsilon", 1e-5F),
                        .tied_output = config.Get<bool>("tie_word_embeddings", true)};
  hyper.ffn_width = config.Count("n_inner", 4 * hyper.width);
  hyper.kv_heads = hyper.heads;
  hyper.head_size = hyper.width / hyper.heads;
  return hyper;
}

constexpr ModuleAlias kModules[] = {
    {"token_embd", "wte"},
    {"position_embd", "wpe"},
    {"attn_norm", "ln_1"},
    {"attn_qkv", "attn.c_attn", Arrangement::kTransposed},
    {"attn_output", "attn.c_proj", Arrangement::kTransposed},
    {"ffn_norm", "ln_2"},
    {"ffn_up", "mlp.c_fc", Arrangement::kTransposed},
    {"ffn_down", "mlp.c_proj", Arrangement::kTransposed},
    {"output_norm", "ln_f"},
    {"output", "lm_head"},
};
constexpr std::string_view kBuffers[] = {".attn.bias", ".attn.masked_bias"};

}  // namespace

const Family kGpt2Family{
    .name = "gpt2",
    .logits = Logits,
    .context_is_fixed = true,
    .read_config = ReadConfig,
    .folder_names = {"transformer.", "h.", kModules, kBuffers},
};

}  // namespace llmc
