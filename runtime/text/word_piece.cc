#include "runtime/text/word_piece.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "runtime/text/utf8.h"
#include "runtime/text/vocabulary.h"

namespace llmc {
namespace {

// BERT gives up on longer words, which also bounds the search.
constexpr int kMaxWordCharacters = 100;

bool IsTooLong(std::string_view word) {
  for (int count = 0; count < kMaxWordCharacters && !word.empty(); ++count) PopCharacter(word);
  return !word.empty();
}

// Returns false if some of the word is left that no token starts.
bool AppendLongestPieces(const Vocabulary& vocabulary, std::string_view word,
                         std::vector<int32_t>& tokens) {
  for (size_t length = word.size(); length > 0;) {
    const int32_t token = vocabulary.Find(word.substr(0, length));
    if (token == kNoToken) {
      --length;
      continue;
    }
    tokens.push_back(token);
    word.remove_prefix(length);
    length = word.size();
  }
  return word.empty();
}

}  // namespace

void EncodeWordPieces(const schema::TokenizerT& data, std::string_view word,
                      std::vector<int32_t>& tokens) {
  if (StripLeadingWhitespace(word).empty()) return;
  const size_t start = tokens.size();
  if (IsTooLong(word) || !AppendLongestPieces(Vocabulary(data), absl::StrCat(" ", word), tokens)) {
    tokens.resize(start);
    if (data.unknown_token != kNoToken) tokens.push_back(data.unknown_token);
  }
}

}  // namespace llmc
