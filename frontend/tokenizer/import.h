// Compiles a model's tokenizer, from either container, into the form that a plan stores.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/metadata.h"
#include "schema/tokenizer_generated.h"

namespace llmc {

// Each returns null where the model came without a tokenizer.
absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ImportGgufTokenizer(const Metadata& metadata);
absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ImportFolderTokenizer(
    const std::string& folder);

// The tokenizer's EOS, and the tokens that are spelled like the end of a turn.
std::vector<int32_t> EndTokensOf(const schema::TokenizerT& tokenizer);

}  // namespace llmc
