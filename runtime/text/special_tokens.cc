#include "runtime/text/special_tokens.h"

#include "runtime/text/utf8.h"

namespace llmc {

void SpecialTokenFinder::Add(std::string_view spelling, const schema::SpecialToken& token) {
  if (spelling.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(spelling.front()));
  int node = 0;
  for (const char byte : spelling) {
    const auto [child, is_new] = children_.try_emplace({node, byte}, token_at_node_.size());
    if (is_new) token_at_node_.push_back(nullptr);
    node = child->second;
  }
  token_at_node_[node] = &token;
}

SpecialTokenFinder::Cut SpecialTokenFinder::CutAtFirst(std::string_view text,
                                                       bool find_controls) const {
  for (size_t start = 0; start < text.size(); ++start) {
    if (!first_bytes_[static_cast<uint8_t>(text[start])]) continue;
    const auto [token, length] = LongestAtStart(text.substr(start), find_controls);
    if (token == nullptr) continue;
    Cut cut = {text.substr(0, start), token->id(), text.substr(start + length)};
    if (token->strips_left()) cut.before = StripTrailingWhitespace(cut.before);
    if (token->strips_right()) cut.after = StripLeadingWhitespace(cut.after);
    return cut;
  }
  return {.before = text};
}

SpecialTokenFinder::Match SpecialTokenFinder::LongestAtStart(std::string_view text,
                                                             bool find_controls) const {
  Match longest;
  int node = 0;
  for (size_t length = 1; length <= text.size(); ++length) {
    const auto child = children_.find({node, text[length - 1]});
    if (child == children_.end()) break;
    node = child->second;
    const schema::SpecialToken* token = token_at_node_[node];
    if (token != nullptr && (find_controls || !token->is_control())) longest = {token, length};
  }
  return longest;
}

}  // namespace llmc
