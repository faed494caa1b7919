#include "runtime/text/utf8.h"

#include <utf8proc.h>

#include "absl/strings/str_cat.h"

namespace llmc {
namespace {

constexpr std::string_view kReplacementCharacter = "\uFFFD";

// Returns the first character's length, or 0 if it is ill-formed.
size_t Decode(std::string_view bytes, int32_t& code) {
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), &code);
  return length < 0 ? 0 : length;
}

// An ill-formed sequence is as long as it could still be the start of a character.
size_t IllFormedLength(std::string_view bytes) {
  size_t length = 1;
  int32_t code = 0;
  while (length < bytes.size() &&
         Decode(absl::StrCat(bytes.substr(0, length + 1), "\x80\x80"), code) > length) {
    ++length;
  }
  return length;
}

}  // namespace

size_t AppendValidUtf8(std::string_view bytes, std::string& text) {
  size_t copied = 0;
  size_t end = 0;
  while (end < bytes.size()) {
    int32_t code = 0;
    if (const size_t length = Decode(bytes.substr(end), code); length > 0) {
      end += length;
      continue;
    }
    const size_t next = end + IllFormedLength(bytes.substr(end));
    if (next == bytes.size()) break;
    absl::StrAppend(&text, bytes.substr(copied, end - copied), kReplacementCharacter);
    copied = end = next;
  }
  text += bytes.substr(copied, end - copied);
  return end;
}

std::string ToValidUtf8(std::string_view bytes) {
  std::string text;
  if (AppendValidUtf8(bytes, text) < bytes.size()) text += kReplacementCharacter;
  return text;
}

Character PopCharacter(std::string_view& text) {
  Character character{};
  character.bytes = text.substr(0, Decode(text, character.code));
  text.remove_prefix(character.bytes.size());
  return character;
}

bool IsWhitespace(int32_t code) {
  constexpr int32_t kNextLine = 0x85;
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == kNextLine || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

std::string_view StripLeadingWhitespace(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && IsWhitespace(PopCharacter(rest).code);) {
    text = rest;
  }
  return text;
}

std::string_view StripTrailingWhitespace(std::string_view text) {
  size_t kept = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (!IsWhitespace(PopCharacter(rest).code)) kept = text.size() - rest.size();
  }
  return text.substr(0, kept);
}

}  // namespace llmc
