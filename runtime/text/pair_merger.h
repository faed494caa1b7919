#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <string_view>
#include <vector>

#include "runtime/text/vocabulary.h"

namespace llmc {

// Byte-pair encoding of one word at a time, in O(n log n).
class PairMerger {
 public:
  explicit PairMerger(const schema::TokenizerT& data) : data_(data), vocabulary_(data) {}

  // Appends the tokens of a word of valid UTF-8.
  void Encode(std::string_view word, std::vector<int32_t>& tokens);

 private:
  // A link in the list of the word's tokens. One that merges into its left neighbor is kNoToken.
  struct Symbol {
    int32_t token;
    int previous;
    int next;
  };

  struct Pair {
    int rank;
    int left;  // An index into symbols_.
    // What the two symbols were when the pair was queued. If either has changed, it is stale.
    int32_t left_token;
    int32_t right_token;
    int32_t merged;

    auto operator<=>(const Pair&) const = default;
  };

  void AddSymbol(int32_t token);
  void AddBytes(std::string_view bytes);
  void AddCharacter(std::string_view character);
  void AddUnknown();
  void QueuePairAt(int left);
  void MergeAll();

  const schema::TokenizerT& data_;
  Vocabulary vocabulary_;
  std::vector<Symbol> symbols_;
  std::priority_queue<Pair, std::vector<Pair>, std::greater<>> pairs_;
};

}  // namespace llmc
