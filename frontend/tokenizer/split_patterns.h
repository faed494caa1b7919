// The regular expressions with which tokenizers find words. GGUF stores only a name for each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace llmc {

inline constexpr char kGpt2Pattern[] =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
inline constexpr char kDigitPattern[] = R"(\p{N})";
inline constexpr char kNumberPattern[] = R"(\p{N}+)";

// Whitespace, punctuation (with all of ASCII's symbols) and each CJK ideograph.
inline constexpr char kBertPattern[] =
    R"(\s+|[\p{P}!-/:-@\[-`{-~\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF})"
    R"(\x{20000}-\x{2A6DF}\x{2A700}-\x{2CEAF}\x{2F800}-\x{2FA1F}])";

// What a value of tokenizer.ggml.pre stands for.
struct NamedSplit {
  std::vector<std::string> patterns;
  bool prefers_whole_words = false;
  bool adds_bos = false;  // Unless the file says otherwise.
  bool composes = false;  // Whether the text is first put in NFC.
};

absl::StatusOr<NamedSplit> FindNamedSplit(std::string_view name);

}  // namespace llmc
