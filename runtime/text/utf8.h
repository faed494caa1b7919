#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace llmc {

// Appends `bytes` to `text` with U+FFFD for each ill-formed sequence, but leaves one at the very
// end, since more bytes may complete it. Returns how many bytes were taken.
size_t AppendValidUtf8(std::string_view bytes, std::string& text);

std::string ToValidUtf8(std::string_view bytes);

// The rest take valid UTF-8.

struct Character {
  int32_t code;
  std::string_view bytes;
};

// Removes the first character of a text that has one.
Character PopCharacter(std::string_view& text);

// By Unicode's definition.
bool IsWhitespace(int32_t code);
std::string_view StripLeadingWhitespace(std::string_view text);
std::string_view StripTrailingWhitespace(std::string_view text);

}  // namespace llmc
