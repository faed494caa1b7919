#include "runtime/text/pair_merger.h"

#include <algorithm>

#include "runtime/text/utf8.h"

namespace llmc {

void PairMerger::Encode(std::string_view word, std::vector<int32_t>& tokens) {
  if (const int32_t whole = data_.prefers_whole_words ? vocabulary_.Find(word) : kNoToken;
      whole != kNoToken) {
    tokens.push_back(whole);
    return;
  }
  symbols_.clear();
  if (data_.word_model == schema::WordModel::kBytePairs) {
    AddBytes(word);
  } else {
    while (!word.empty()) AddCharacter(PopCharacter(word).bytes);
  }
  MergeAll();
  for (const Symbol& symbol : symbols_) {
    if (symbol.token != kNoToken) tokens.push_back(symbol.token);
  }
}

void PairMerger::AddSymbol(int32_t token) {
  const int index = static_cast<int>(symbols_.size());
  symbols_.push_back({.token = token, .previous = index - 1, .next = index + 1});
}

void PairMerger::AddBytes(std::string_view bytes) {
  for (const uint8_t byte : bytes) {
    if (data_.byte_tokens[byte] != kNoToken) {
      AddSymbol(data_.byte_tokens[byte]);
    } else {
      AddUnknown();
    }
  }
}

void PairMerger::AddCharacter(std::string_view character) {
  const auto has_token = [this](uint8_t byte) { return data_.byte_tokens[byte] != kNoToken; };
  if (const int32_t token = vocabulary_.Find(character); token != kNoToken) {
    AddSymbol(token);
  } else if (std::ranges::all_of(character, has_token)) {
    AddBytes(character);
  } else {
    AddUnknown();
  }
}

void PairMerger::AddUnknown() {
  if (data_.unknown_token == kNoToken) return;
  const bool follows_unknown = !symbols_.empty() && symbols_.back().token == data_.unknown_token;
  if (!follows_unknown || !data_.fuses_unknown) AddSymbol(data_.unknown_token);
}

void PairMerger::QueuePairAt(int left) {
  if (left < 0 || symbols_[left].next == symbols_.size()) return;
  const int32_t left_token = symbols_[left].token;
  const int32_t right_token = symbols_[symbols_[left].next].token;
  if (const schema::Merge* merge = vocabulary_.FindMerge(left_token, right_token)) {
    pairs_.push({merge->rank(), left, left_token, right_token, merge->merged()});
  }
}

void PairMerger::MergeAll() {
  for (int left = 0; left < symbols_.size(); ++left) QueuePairAt(left);
  while (!pairs_.empty()) {
    const Pair pair = pairs_.top();
    pairs_.pop();
    Symbol& left = symbols_[pair.left];
    if (left.token != pair.left_token || left.next == symbols_.size()) continue;
    Symbol& right = symbols_[left.next];
    if (right.token != pair.right_token) continue;

    left.token = pair.merged;
    left.next = right.next;
    right.token = kNoToken;
    if (left.next < symbols_.size()) symbols_[left.next].previous = pair.left;
    QueuePairAt(left.previous);
    QueuePairAt(pair.left);
  }
}

}  // namespace llmc
