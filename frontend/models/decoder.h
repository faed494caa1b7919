// The pre-norm causal decoder, which a family adapts by stating how its block differs.
#pragma once

#include <cstdint>
#include <optional>

#include "frontend/models/model_builder.h"
#include "ir/builder.h"

namespace llmc {

enum class Norm : uint8_t { kRms, kLayer };

struct DecoderBlock {
  Norm norm = Norm::kRms;
  // Of queries and keys.
  std::optional<ir::Value> rotation;
  // Whether one stored projection holds the queries, the keys and the values, in that order.
  bool fused_qkv = false;
  // Otherwise a projection has a bias only if the file has one for it.
  bool always_biased = false;
  ir::Value (*activation)(ir::Value) = nullptr;
  // down(activation(gate(x)) * up(x)), and not down(activation(up(x))).
  bool gated = false;
};

ir::Value EmbedTokens(ModelBuilder& model);

// Every layer, then the logits of the rows that the step asks for.
ir::Value Decoder(ModelBuilder& model, const DecoderBlock& block, ir::Value embeddings);

}  // namespace llmc
