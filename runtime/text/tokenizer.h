#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "runtime/text/special_tokens.h"
#include "runtime/text/word_splitter.h"
#include "schema/tokenizer_generated.h"

namespace llmc {

struct EncodeOptions {
  // Whether to put BOS before the text, and EOS after it, where the model expects them. A text that
  // starts with BOS gets no second one.
  bool add_bos_and_eos = true;
  // Whether the spelling of a control token stands for that token, or is text like any other.
  bool parse_special = true;
};

// Safe to use from several threads.
class Tokenizer {
 public:
  // `data` must outlive the tokenizer.
  static absl::StatusOr<std::unique_ptr<Tokenizer>> Create(const schema::TokenizerT& data);

  // Bytes that are not valid UTF-8 are read as replacement characters.
  absl::StatusOr<std::vector<int32_t>> Encode(std::string_view text,
                                              const EncodeOptions& options = {}) const;

  // The bytes that a token prints, which may be part of a character. Control tokens print nothing,
  // and neither do the ids that only pad a model's vocabulary.
  std::string_view Decode(int32_t token) const;

  const schema::TokenizerT& data() const { return data_; }

 private:
  class Encoding;

  Tokenizer(const schema::TokenizerT& data, WordSplitter splitter);

  const schema::TokenizerT& data_;
  WordSplitter splitter_;
  SpecialTokenFinder raw_specials_;
  SpecialTokenFinder normalized_specials_;
  absl::flat_hash_set<int32_t> control_tokens_;
};

}  // namespace llmc
