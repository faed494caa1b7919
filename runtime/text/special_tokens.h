#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/text/vocabulary.h"

namespace llmc {

// Cuts special tokens out of a text: the leftmost first, and of those the longest.
class SpecialTokenFinder {
 public:
  struct Cut {
    std::string_view before;
    int32_t token = kNoToken;  // With none, `before` is the whole text.
    std::string_view after;
  };

  // `token` must outlive the finder.
  void Add(std::string_view spelling, const schema::SpecialToken& token);

  Cut CutAtFirst(std::string_view text, bool find_controls) const;

 private:
  struct Match {
    const schema::SpecialToken* token = nullptr;
    size_t length = 0;
  };

  Match LongestAtStart(std::string_view text, bool find_controls) const;

  // A trie of the spellings, whose root is node 0.
  absl::flat_hash_map<std::pair<int, char>, int> children_;
  std::vector<const schema::SpecialToken*> token_at_node_ = {nullptr};
  std::bitset<256> first_bytes_;
};

}  // namespace llmc
