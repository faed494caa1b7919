// Rotary position embeddings.
#pragma once

#include "frontend/description.h"
#include "frontend/models/model_builder.h"
#include "frontend/settings.h"
#include "ir/builder.h"

namespace llmc {

// Each token's rotation, which all layers share.
ir::Value RopeRotation(ModelBuilder& model);

// Reads any of the spellings that config.json has had.
RopeSettings ReadRopeConfig(Settings& config, int64_t context);

}  // namespace llmc
