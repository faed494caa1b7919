#include "runtime/text/tokenizer.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/memory/memory.h"
#include "base/status.h"
#include "runtime/text/normalizer.h"
#include "runtime/text/pair_merger.h"
#include "runtime/text/utf8.h"
#include "runtime/text/vocabulary.h"
#include "runtime/text/word_piece.h"

namespace llmc {
namespace {

// Positions in a word are ints, and normalization can triple a text.
constexpr size_t kMaxTextBytes = size_t{1} << 29;
constexpr size_t kMaxRememberedWords = size_t{1} << 17;
constexpr size_t kMaxRememberedWordBytes = 64;

bool AreOffsets(const std::vector<uint32_t>& offsets, size_t total) {
  return !offsets.empty() && std::ranges::is_sorted(offsets) && offsets.back() == total;
}

// Whether every index stays inside its array.
bool IsConsistent(const schema::TokenizerT& data) {
  const Vocabulary vocabulary(data);
  const auto exists = [&](int32_t token) { return vocabulary.Contains(token); };
  const auto exists_or_none = [&](int32_t token) { return token == kNoToken || exists(token); };
  return AreOffsets(data.text_offsets, data.texts.size()) &&
         AreOffsets(data.merge_offsets, data.merges.size()) &&
         data.merge_offsets.size() == data.text_offsets.size() && data.byte_tokens.size() == 256 &&
         std::ranges::all_of(data.byte_tokens, exists_or_none) &&
         std::ranges::all_of(data.sorted_tokens, exists) &&
         std::ranges::all_of(data.merges, exists, &schema::Merge::merged) &&
         std::ranges::all_of(data.special_tokens, exists, &schema::SpecialToken::id) &&
         exists_or_none(data.unknown_token) && (!data.adds_bos || exists(data.bos_token)) &&
         (!data.adds_eos || exists(data.eos_token));
}

}  // namespace

// One call to Encode. Its stages are in order: each cuts the text finer and calls the next.
class Tokenizer::Encoding {
 public:
  Encoding(const Tokenizer& tokenizer, bool parse_special)
      : tokenizer_(tokenizer), data_(tokenizer.data_), parse_special_(parse_special) {}

  absl::Status AddText(std::string_view text) {
    return CutSpecials(tokenizer_.raw_specials_, text, &Encoding::AddUnnormalized);
  }

  std::vector<int32_t> TakeTokens() { return std::move(tokens_); }

 private:
  using Stage = absl::Status (Encoding::*)(std::string_view);

  absl::Status CutSpecials(const SpecialTokenFinder& finder, std::string_view text, Stage next) {
    while (!text.empty()) {
      const SpecialTokenFinder::Cut cut = finder.CutAtFirst(text, parse_special_);
      if (!cut.before.empty()) {
        RETURN_IF_ERROR((this->*next)(cut.before));
      }
      if (cut.token != kNoToken) tokens_.push_back(cut.token);
      text = cut.after;
    }
    return absl::OkStatus();
  }

  absl::Status AddUnnormalized(std::string_view text) {
    return CutSpecials(tokenizer_.normalized_specials_, Normalize(data_, text),
                       &Encoding::AddStretch);
  }

  absl::Status AddStretch(std::string_view text) {
    const bool wants_space =
        data_.space_prefix == schema::SpacePrefix::kEveryThatLacksOne ||
        (data_.space_prefix == schema::SpacePrefix::kFirstIfItLacksOne && tokens_.empty());
    if (wants_space && !text.starts_with(' ')) return AddStretch(absl::StrCat(" ", text));
    return tokenizer_.splitter_.Split(text, [this](std::string_view word) { AddWord(word); });
  }

  void AddWord(std::string_view word) {
    if (const auto seen = seen_words_.find(word); seen != seen_words_.end()) {
      const auto [begin, end] = seen->second;
      for (size_t i = begin; i < end; ++i) tokens_.push_back(tokens_[i]);
      return;
    }
    const size_t begin = tokens_.size();
    if (data_.word_model == schema::WordModel::kWordPiece) {
      EncodeWordPieces(data_, word, tokens_);
    } else {
      merger_.Encode(word, tokens_);
    }
    if (word.size() <= kMaxRememberedWordBytes && seen_words_.size() < kMaxRememberedWords) {
      seen_words_.try_emplace(word, begin, tokens_.size());
    }
  }

  const Tokenizer& tokenizer_;
  const schema::TokenizerT& data_;
  bool parse_special_;
  PairMerger merger_{data_};
  std::vector<int32_t> tokens_;
  // Most words of a long text are repeats. This is where in tokens_ each first appeared.
  absl::flat_hash_map<std::string, std::pair<size_t, size_t>> seen_words_;
};

absl::StatusOr<std::unique_ptr<Tokenizer>> Tokenizer::Create(const schema::TokenizerT& data) {
  if (!IsConsistent(data)) return Invalid("the tokenizer is damaged; compile the model again");
  ASSIGN_OR_RETURN(WordSplitter splitter, WordSplitter::Create(data.split_patterns));
  return absl::WrapUnique(new Tokenizer(data, std::move(splitter)));
}

Tokenizer::Tokenizer(const schema::TokenizerT& data, WordSplitter splitter)
    : data_(data), splitter_(std::move(splitter)) {
  for (const schema::SpecialToken& token : data.special_tokens) {
    // A match must not end inside a character.
    const std::string spelling = ToValidUtf8(Vocabulary(data).Text(token.id()));
    if (token.is_normalized()) {
      normalized_specials_.Add(Normalize(data, spelling), token);
    } else {
      raw_specials_.Add(spelling, token);
    }
    if (token.is_control()) control_tokens_.insert(token.id());
  }
}

absl::StatusOr<std::vector<int32_t>> Tokenizer::Encode(std::string_view text,
                                                       const EncodeOptions& options) const {
  const std::string valid = ToValidUtf8(text.substr(0, kMaxTextBytes + 1));
  if (valid.size() > kMaxTextBytes) {
    return Invalid("the text is over ", kMaxTextBytes >> 20, " MiB; give it in parts");
  }
  Encoding encoding(*this, options.parse_special);
  RETURN_IF_ERROR(encoding.AddText(valid));
  std::vector<int32_t> tokens = encoding.TakeTokens();
  if (!options.add_bos_and_eos) return tokens;
  if (data_.adds_bos && (tokens.empty() || tokens.front() != data_.bos_token)) {
    tokens.insert(tokens.begin(), data_.bos_token);
  }
  if (data_.adds_eos) tokens.push_back(data_.eos_token);
  return tokens;
}

std::string_view Tokenizer::Decode(int32_t token) const {
  const Vocabulary vocabulary(data_);
  if (!vocabulary.Contains(token) || control_tokens_.contains(token)) return "";
  return vocabulary.Text(token);
}

}  // namespace llmc
