// Llama: RMS norm, rotary positions, grouped-query attention and SwiGLU.
#include <string>

#include "frontend/models/decoder.h"
#include "frontend/models/family.h"
#include "frontend/models/rope.h"

namespace llmc {
namespace {

ir::Value Logits(ModelBuilder& model) {
  const DecoderBlock block{
      .norm = Norm::kRms, .rotation = RopeRotation(model), .activation = ir::Silu, .gated = true};
  return Decoder(model, block, EmbedTokens(model));
}

Hyperparameters ReadConfig(Settings& config) {
  config.SupportOnly<std::string>("hidden_act", {"silu", "swish"});
  Hyperparameters hyper{.vocabulary = config.Count("vocab_size"),
                        .context = config.Count("max_position_embeddings", 2048),
                        .layers = config.Count("num_hidden_layers"),
                        .width = config.Count("hidden_size"),
                        .ffn_width = config.Count("intermediate_size"),
                        .heads = config.Count("num_attention_heads"),
                        .norm_epsilon = config.Positive("rms_norm_eps", 1e-6F),
                        .tied_output = config.Get<bool>("tie_word_embeddings", false)};
  hyper.kv_heads = config.Count("num_key_value_heads", hyper.heads);
  hyper.head_size = config.Count("head_dim", hyper.width / hyper.heads);
  hyper.rope = ReadRopeConfig(config, hyper.context);
  RefuseSlidingWindow(config, "sliding_window", hyper.context);
  return hyper;
}

constexpr ModuleAlias kModules[] = {
    {"token_embd", "embed_tokens"},
    {"attn_norm", "input_layernorm"},
    {"attn_q", "self_attn.q_proj", Arrangement::kRopeHalves},
    {"attn_k", "self_attn.k_proj", Arrangement::kRopeHalves},
    {"attn_v", "self_attn.v_proj"},
    {"attn_output", "self_attn.o_proj"},
    {"ffn_norm", "post_attention_layernorm"},
    {"ffn_gate", "mlp.gate_proj"},
    {"ffn_up", "mlp.up_proj"},
    {"ffn_down", "mlp.down_proj"},
    {"output_norm", "norm"},
    {"output", "lm_head"},
};
constexpr std::string_view kBuffers[] = {"rotary_emb.inv_freq"};

}  // namespace

const Family kLlamaFamily{
    .name = "llama",
    .logits = Logits,
    .read_config = ReadConfig,
    .folder_names = {"model.", "layers.", kModules, kBuffers},
};

}  // namespace llmc
