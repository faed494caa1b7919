// A family of models: its mathematics, and how transformers spells its settings and tensors.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "frontend/description.h"
#include "frontend/metadata.h"
#include "frontend/models/model_builder.h"
#include "frontend/settings.h"
#include "ir/builder.h"

namespace llmc {

// A module is a tensor's name without its layer and without ".weight" or ".bias".
struct ModuleAlias {
  std::string_view canonical;
  std::string_view stored;
  Arrangement arrangement = Arrangement::kCanonical;
};

struct FolderNames {
  std::string_view optional_prefix;  // A model saved without its output head lacks it.
  std::string_view layer_prefix;
  absl::Span<const ModuleAlias> modules;
  // The endings of tensors that older versions saved, but that transformers recomputes.
  absl::Span<const std::string_view> buffers;
};

struct Family {
  std::string_view name;  // GGUF's general.architecture and config.json's model_type.
  ir::Value (*logits)(ModelBuilder& model);
  bool context_is_fixed = false;
  Hyperparameters (*read_config)(Settings& config);
  FolderNames folder_names;
};

extern const Family kGpt2Family;
extern const Family kLlamaFamily;

// The family that the setting `key` names.
absl::StatusOr<const Family*> FindFamily(const Metadata& metadata, std::string_view key);

// A window of zero, or one that covers the whole context, changes nothing and is let through.
void RefuseSlidingWindow(Settings& settings, std::string_view key, int64_t context);

}  // namespace llmc
