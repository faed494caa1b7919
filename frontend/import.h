#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "frontend/model.h"

namespace llmc {

// Reads a GGUF file (any shard), a Hugging Face folder, or a .safetensors file in one. The weights
// stay in the mapped files, and are read when their rows are asked for.
absl::StatusOr<Model> ImportModel(const std::string& path);

// The tokenizer alone, or null. It reads no weights, so it serves any family, and files that hold
// only a vocabulary.
absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ImportTokenizer(const std::string& path);

}  // namespace llmc
