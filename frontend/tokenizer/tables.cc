#include "frontend/tokenizer/tables.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/utf8.h"
#include "runtime/text/vocabulary.h"

namespace llmc {
namespace {

using schema::WordModel;

// SentencePiece's own limit is lower. It bounds the search for the ways to make a token.
constexpr size_t kMaxScoredTokenBytes = 2048;

// GPT-2's alphabet: a byte that Latin-1 shows is itself, and the rest follow U+00FF in order.
absl::flat_hash_map<int32_t, char> MakeByteAlphabet() {
  absl::flat_hash_map<int32_t, char> bytes;
  int32_t next_spare = 0x100;
  for (int32_t byte = 0; byte < 256; ++byte) {
    const bool shows = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
    bytes[shows ? byte : next_spare++] = static_cast<char>(byte);
  }
  return bytes;
}

// The bytes that a piece of a word stands for, if it is spelled in the word model's alphabet.
std::optional<std::string> BytesOfPiece(WordModel model, std::string_view spelling) {
  if (spelling.find(' ') != std::string_view::npos) return std::nullopt;
  if (model != WordModel::kBytePairs) return absl::StrReplaceAll(spelling, {{kSpaceMarker, " "}});
  static const absl::flat_hash_map<int32_t, char> kAlphabet = MakeByteAlphabet();
  const std::string valid = ToValidUtf8(spelling);
  std::string bytes;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto found = kAlphabet.find(PopCharacter(rest).code);
    if (found == kAlphabet.end()) return std::nullopt;
    bytes += found->second;
  }
  return bytes;
}

std::optional<std::string> FallbackByte(std::string_view spelling) {
  std::string byte;
  if (absl::ConsumePrefix(&spelling, "<0x") && absl::ConsumeSuffix(&spelling, ">") &&
      absl::HexStringToBytes(spelling, &byte) && byte.size() == 1) {
    return byte;
  }
  return std::nullopt;
}

// SentencePiece merges over the whole text. Where no token has a space after something else, no
// merge crosses the start of a word, and splitting there gives the same ids far sooner.
void SplitWhereNothingMerges(schema::TokenizerT& tokenizer) {
  if (tokenizer.word_model != WordModel::kCharacterPairs || tokenizer.prefers_whole_words) return;
  const Vocabulary vocabulary(tokenizer);
  const auto spans_words = [&](int32_t token) {
    const std::string_view text = vocabulary.Text(token);
    return text.find(' ', text.find_first_not_of(' ')) != std::string_view::npos;
  };
  if (tokenizer.split_patterns.empty() && vocabulary.Find(" ") != kNoToken &&
      std::ranges::none_of(tokenizer.sorted_tokens, spans_words)) {
    tokenizer.split_patterns = {" +[^ ]*"};
  }
}

}  // namespace

TokenTables::TokenTables(std::vector<SourceToken> tokens, bool byte_fallback)
    : tokens_(std::move(tokens)), byte_fallback_(byte_fallback) {
  ids_.reserve(tokens_.size());
  for (int32_t id = 0; id < tokens_.size(); ++id) {
    if (tokens_[id].role != TokenRole::kUnused) ids_.try_emplace(tokens_[id].spelling, id);
  }
}

int32_t TokenTables::IdOf(std::string_view spelling) const {
  const auto found = ids_.find(spelling);
  return found == ids_.end() ? kNoToken : found->second;
}

void TokenTables::AddMerge(std::string_view left, std::string_view right) {
  AddMerge(left, right, IdOf(absl::StrCat(left, right)), static_cast<int32_t>(merges_.size()));
}

absl::Status TokenTables::AddMerge(std::string_view pair) {
  const size_t space = pair.find(' ', 1);
  if (space == std::string_view::npos) {
    return Invalid("the merge \"", absl::Utf8SafeCEscape(pair), "\" is not two tokens");
  }
  AddMerge(pair.substr(0, space), pair.substr(space + 1));
  return absl::OkStatus();
}

void TokenTables::AddMergesByScore(absl::Span<const float> scores) {
  std::vector<float> descending(scores.begin(), scores.end());
  std::ranges::sort(descending, std::greater());
  for (int32_t id = 0; id < tokens_.size(); ++id) {
    const std::string_view spelling = tokens_[id].spelling;
    if (spelling.size() > kMaxScoredTokenBytes) continue;
    const auto rank = static_cast<int32_t>(
        std::ranges::lower_bound(descending, scores[id], std::greater()) - descending.begin());
    for (size_t cut = 1; cut < spelling.size(); ++cut) {
      AddMerge(spelling.substr(0, cut), spelling.substr(cut), id, rank);
    }
  }
}

void TokenTables::AddMerge(std::string_view left, std::string_view right, int32_t merged,
                           int32_t rank) {
  // Ordinary text must never turn into a control token.
  if (merged == kNoToken || tokens_[merged].role == TokenRole::kControl ||
      tokens_[merged].role == TokenRole::kUnused) {
    return;
  }
  const RankedMerge merge = {IdOf(left), IdOf(right), rank, merged};
  if (merge.left != kNoToken && merge.right != kNoToken) merges_.push_back(merge);
}

absl::Status TokenTables::WriteTo(schema::TokenizerT& tokenizer) && {
  tokenizer.byte_tokens.assign(256, kNoToken);
  tokenizer.text_offsets = {0};
  for (int32_t id = 0; id < tokens_.size(); ++id) {
    tokenizer.texts += AddToken(id, tokenizer);
    tokenizer.text_offsets.push_back(tokenizer.texts.size());
  }
  const Vocabulary vocabulary(tokenizer);
  std::ranges::stable_sort(tokenizer.sorted_tokens, {},
                           [&](int32_t token) { return vocabulary.Text(token); });
  WriteMerges(tokenizer);
  SplitWhereNothingMerges(tokenizer);
  // What the runtime would refuse, such as a bad pattern, is better refused now.
  return Tokenizer::Create(tokenizer).status();
}

// Lists a token in the arrays that it belongs in, and returns the bytes that it stands for.
std::string TokenTables::AddToken(int32_t id, schema::TokenizerT& tokenizer) const {
  const SourceToken& token = tokens_[id];
  if (token.role == TokenRole::kUnused) return "";
  if (token.role != TokenRole::kNormal) {
    tokenizer.special_tokens.emplace_back(id, token.role == TokenRole::kControl,
                                          token.is_normalized, token.strips_left,
                                          token.strips_right);
    return token.spelling;
  }
  if (const auto byte = byte_fallback_ ? FallbackByte(token.spelling) : std::nullopt) {
    tokenizer.byte_tokens[static_cast<uint8_t>(byte->front())] = id;
    return *byte;
  }
  const std::optional<std::string> bytes = BytesOfPiece(tokenizer.word_model, token.spelling);
  if (!bytes) return token.spelling;
  tokenizer.sorted_tokens.push_back(id);
  if (tokenizer.word_model == WordModel::kBytePairs && bytes->size() == 1) {
    tokenizer.byte_tokens[static_cast<uint8_t>(bytes->front())] = id;
  }
  return *bytes;
}

void TokenTables::WriteMerges(schema::TokenizerT& tokenizer) {
  std::ranges::sort(merges_);
  std::vector<uint32_t>& offsets = tokenizer.merge_offsets;
  offsets.assign(tokens_.size() + 1, 0);
  for (const RankedMerge& merge : merges_) {
    tokenizer.merges.emplace_back(merge.right, merge.merged, merge.rank);
    ++offsets[merge.left + 1];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
}

}  // namespace llmc
