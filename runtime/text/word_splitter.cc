#include "runtime/text/word_splitter.h"

#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/strings/str_replace.h"
#include "base/status.h"

namespace llmc {
namespace {

using Pattern = std::shared_ptr<pcre2_code>;

PCRE2_SPTR BytesOf(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string Describe(int error) {
  std::array<char, 256> message{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  return message.data();
}

absl::StatusOr<Pattern> Compile(std::string_view source) {
  // PCRE2's \s also takes U+180E, which Unicode and other tokenizers do not call a space.
  const std::string exact = absl::StrReplaceAll(
      source,
      {{R"(\\)", R"(\\)"}, {R"(\s)", R"(\p{White_Space})"}, {R"(\S)", R"(\P{White_Space})"}});
  constexpr uint32_t kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  PCRE2_SIZE offset = 0;
  Pattern pattern(pcre2_compile(BytesOf(exact), exact.size(), kOptions, &error, &offset, nullptr),
                  pcre2_code_free);
  if (pattern == nullptr) {
    return Invalid("the tokenizer's split pattern ", source, " is not valid: ", Describe(error));
  }
  pcre2_jit_compile(pattern.get(), PCRE2_JIT_COMPLETE);  // Without it, matching is only slower.
  return pattern;
}

}  // namespace

// The state of one call to Split.
class WordSplitter::Search {
 public:
  Search(size_t text_size, absl::FunctionRef<void(std::string_view)> visit) : visit_(visit) {
    // Enough to backtrack over the whole text, but not for a pattern that would never end.
    const uint64_t steps = 10'000'000 + 16 * text_size;
    pcre2_set_match_limit(context_.get(), std::min<uint64_t>(steps, UINT32_MAX));
  }

  absl::Status Split(absl::Span<const Pattern> patterns, std::string_view text) {
    if (patterns.empty()) {
      if (!text.empty()) visit_(text);
      return absl::OkStatus();
    }
    size_t done = 0;
    while (done < text.size()) {
      const int result =
          pcre2_match(patterns.front().get(), BytesOf(text), text.size(), done,
                      PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match_.get(), context_.get());
      if (result == PCRE2_ERROR_NOMATCH) break;
      if (result < 0) return Invalid("the tokenizer cannot split this text: ", Describe(result));
      const size_t begin = pcre2_get_ovector_pointer(match_.get())[0];
      const size_t end = pcre2_get_ovector_pointer(match_.get())[1];
      RETURN_IF_ERROR(Split(patterns.subspan(1), text.substr(done, begin - done)));
      RETURN_IF_ERROR(Split(patterns.subspan(1), text.substr(begin, end - begin)));
      done = end;
    }
    return Split(patterns.subspan(1), text.substr(done));
  }

 private:
  absl::FunctionRef<void(std::string_view)> visit_;
  std::shared_ptr<pcre2_match_data> match_{pcre2_match_data_create(1, nullptr),
                                           pcre2_match_data_free};
  std::shared_ptr<pcre2_match_context> context_{pcre2_match_context_create(nullptr),
                                                pcre2_match_context_free};
};

absl::StatusOr<WordSplitter> WordSplitter::Create(absl::Span<const std::string> patterns) {
  WordSplitter splitter;
  for (const std::string& source : patterns) {
    ASSIGN_OR_RETURN(splitter.patterns_.emplace_back(), Compile(source));
  }
  return splitter;
}

absl::Status WordSplitter::Split(std::string_view text,
                                 absl::FunctionRef<void(std::string_view)> visit) const {
  return Search(text.size(), visit).Split(patterns_, text);
}

}  // namespace llmc
