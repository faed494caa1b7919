#include "frontend/tokenizer/split_patterns.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "base/status.h"

namespace llmc {
namespace {

constexpr std::string_view kContraction = R"((?i:'s|'t|'re|'ve|'m|'ll|'d))";
constexpr std::string_view kWordLead = R"([^\r\n\p{L}\p{N}]?)";
constexpr std::string_view kWhitespace = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kUpToThreeDigits = R"(\p{N}{1,3})";

// The pattern that GPT-4 introduced, in which `letters` is the inside of a character class.
std::string Gpt4Pattern(std::string_view letters, std::string_view digits) {
  return absl::StrCat(kContraction, "|", kWordLead, "[", letters, "]+|", digits, R"(| ?[^\s)",
                      letters, R"(\p{N}]+[\r\n]*|)", kWhitespace);
}

// A word also ends where its case rises, as in camelCase.
std::string CaseAwarePattern(std::string_view word_end, std::string_view digits) {
  constexpr std::string_view kUpper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
  constexpr std::string_view kLower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
  return absl::StrCat(kWordLead, kUpper, "*", kLower, "+", word_end, "|",  //
                      kWordLead, kUpper, "+", kLower, "*", word_end, "|",  //
                      digits, R"(| ?[^\s\p{L}\p{N}]+[\r\n/]*|)", kWhitespace);
}

}  // namespace

absl::StatusOr<NamedSplit> FindNamedSplit(std::string_view name) {
  const std::string three_digits = Gpt4Pattern(R"(\p{L})", kUpToThreeDigits);
  const std::string one_digit = Gpt4Pattern(R"(\p{L})", kDigitPattern);
  const std::pair<std::vector<std::string_view>, NamedSplit> splits[] = {
      {{"gpt-2", "phi-2", "modern-bert", "mpt", "olmo"}, {{kGpt2Pattern}}},
      {{"smollm", "starcoder", "refact"}, {{kDigitPattern, kGpt2Pattern}}},
      {{"default"}, {{R"([\p{P}$+<=>^~|]+)", kGpt2Pattern, kNumberPattern, "[0-9]{3}"}}},
      {{"llama-bpe", "llama3", "llama-v3"},
       {.patterns = {three_digits}, .prefers_whole_words = true, .adds_bos = true}},
      {{"dbrx", "smaug-bpe"}, {{three_digits}}},
      {{"stablelm2"}, {{one_digit}}},
      {{"qwen2", "deepseek-r1-qwen"}, {.patterns = {one_digit}, .composes = true}},
      {{"qwen35"}, {.patterns = {Gpt4Pattern(R"(\p{L}\p{M})", kDigitPattern)}, .composes = true}},
      {{"tekken"},
       {.patterns = {CaseAwarePattern("", kDigitPattern)},
        .prefers_whole_words = true,
        .adds_bos = true}},
      {{"gpt-4o"}, {{CaseAwarePattern(absl::StrCat(kContraction, "?"), kUpToThreeDigits)}}},
  };
  for (const auto& [names, split] : splits) {
    if (std::ranges::find(names, name) != names.end()) return split;
  }
  return Unsupported("the pre-tokenizer \"", absl::Utf8SafeCEscape(name),
                     "\" is not supported; try the model's Hugging Face folder");
}

}  // namespace llmc
