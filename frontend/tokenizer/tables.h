// Compiles a vocabulary and its merges, as either container lists them, into a tokenizer's arrays.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "schema/tokenizer_generated.h"

namespace llmc {

enum class TokenRole : uint8_t {
  kUnused,   // Holds an id's place.
  kNormal,   // A piece of a word, spelled in the word model's own alphabet.
  kAdded,    // Cut out of the text wherever it appears.
  kControl,  // Cut out on request, and never printed.
};

struct SourceToken {
  std::string spelling;
  TokenRole role = TokenRole::kUnused;
  // See schema::SpecialToken.
  bool is_normalized = false;
  bool strips_left = false;
  bool strips_right = false;
};

class TokenTables {
 public:
  // With `byte_fallback`, a token spelled like <0x0A> stands for that byte.
  TokenTables(std::vector<SourceToken> tokens, bool byte_fallback);
  TokenTables(const TokenTables&) = delete;
  TokenTables& operator=(const TokenTables&) = delete;

  // kNoToken if there is none.
  int32_t IdOf(std::string_view spelling) const;

  // Adds a merge that ranks after all those before it.
  void AddMerge(std::string_view left, std::string_view right);
  // Likewise, from the two spellings with a space between them.
  absl::Status AddMerge(std::string_view pair);
  // Adds every way of making one token from two, ranked by its score, as SentencePiece merges.
  void AddMergesByScore(absl::Span<const float> scores);

  // Fills the arrays of a tokenizer whose settings are already made.
  absl::Status WriteTo(schema::TokenizerT& tokenizer) &&;

 private:
  struct RankedMerge {
    int32_t left;
    int32_t right;
    int32_t rank;
    int32_t merged;

    auto operator<=>(const RankedMerge&) const = default;
  };

  void AddMerge(std::string_view left, std::string_view right, int32_t merged, int32_t rank);
  std::string AddToken(int32_t id, schema::TokenizerT& tokenizer) const;
  void WriteMerges(schema::TokenizerT& tokenizer);

  std::vector<SourceToken> tokens_;
  bool byte_fallback_;
  absl::flat_hash_map<std::string_view, int32_t> ids_;
  std::vector<RankedMerge> merges_;
};

}  // namespace llmc
