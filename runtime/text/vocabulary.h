// Look-ups in the sorted arrays of tokenizer.fbs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "schema/tokenizer_generated.h"

namespace llmc {

inline constexpr int32_t kNoToken = -1;

// What SentencePiece writes for a space.
inline constexpr std::string_view kSpaceMarker = "\u2581";

class Vocabulary {
 public:
  explicit Vocabulary(const schema::TokenizerT& data) : data_(data) {}

  int32_t size() const { return static_cast<int32_t>(data_.text_offsets.size()) - 1; }
  bool Contains(int32_t token) const { return token >= 0 && token < size(); }

  std::string_view Text(int32_t token) const {
    return {data_.texts.data() + data_.text_offsets[token],
            data_.texts.data() + data_.text_offsets[token + 1]};
  }

  // Among the tokens that words can be made of; kNoToken if none has this text.
  int32_t Find(std::string_view text) const {
    const auto found = std::ranges::lower_bound(data_.sorted_tokens, text, {},
                                                [this](int32_t token) { return Text(token); });
    return found != data_.sorted_tokens.end() && Text(*found) == text ? *found : kNoToken;
  }

  // Null if the pair does not merge.
  const schema::Merge* FindMerge(int32_t left, int32_t right) const {
    const schema::Merge* begin = data_.merges.data() + data_.merge_offsets[left];
    const schema::Merge* end = data_.merges.data() + data_.merge_offsets[left + 1];
    const schema::Merge* found =
        std::ranges::lower_bound(begin, end, right, {}, &schema::Merge::right);
    return found != end && found->right() == right ? found : nullptr;
  }

 private:
  const schema::TokenizerT& data_;
};

}  // namespace llmc
