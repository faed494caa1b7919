#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "schema/tokenizer_generated.h"

namespace llmc {

struct EncodeOptions {
  // Whether to put BOS before the text, and EOS after it, where the model expects them.
  bool add_bos_and_eos = true;
  // Whether the spelling of a control token stands for that token, or is text like any other.
  bool parse_special = true;
};

class Tokenizer {
 public:
  // `data` must outlive the tokenizer.
  static absl::StatusOr<std::unique_ptr<Tokenizer>> Create(const schema::TokenizerT& data);

  absl::StatusOr<std::vector<int32_t>> Encode(std::string_view text,
                                              const EncodeOptions& options = {}) const;
};

}  // namespace llmc
