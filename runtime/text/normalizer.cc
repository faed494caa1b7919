#include "runtime/text/normalizer.h"

#include <utf8proc.h>

#include <cstdlib>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "runtime/text/utf8.h"
#include "runtime/text/vocabulary.h"

namespace llmc {
namespace {

std::string ToNormalForm(std::string_view text, utf8proc_option_t form) {
  uint8_t* bytes = nullptr;
  const absl::Cleanup release = [&bytes] { std::free(bytes); };
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), text.size(), &bytes, form);
  if (size < 0) throw std::bad_alloc();  // Valid UTF-8 can fail in no other way.
  return {bytes, bytes + size};
}

bool IsAccentOrControl(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  if (category == UTF8PROC_CATEGORY_CC) return code != '\t' && code != '\n' && code != '\r';
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_CO || code == U'\uFFFD';
}

std::string ToUncased(std::string_view text) {
  const std::string decomposed = ToNormalForm(text, UTF8PROC_DECOMPOSE);
  std::string uncased;
  for (std::string_view rest = decomposed; !rest.empty();) {
    const int32_t code = PopCharacter(rest).code;
    if (IsAccentOrControl(code)) continue;
    uint8_t bytes[4];
    uncased.append(bytes, bytes + utf8proc_encode_char(utf8proc_tolower(code), bytes));
  }
  return uncased;
}

std::string Apply(schema::Normalization normalization, std::string_view text) {
  if (normalization == schema::Normalization::kNfc) return ToNormalForm(text, UTF8PROC_COMPOSE);
  if (normalization == schema::Normalization::kUncased) return ToUncased(text);
  return std::string(text);
}

}  // namespace

std::string Normalize(const schema::TokenizerT& tokenizer, std::string_view text) {
  std::string normalized = Apply(tokenizer.normalization, text);
  if (tokenizer.word_model == schema::WordModel::kCharacterPairs) {
    // These vocabularies cannot tell a space from its marker.
    absl::StrReplaceAll({{kSpaceMarker, " "}}, &normalized);
  }
  if (tokenizer.space_prefix == schema::SpacePrefix::kEvery) normalized.insert(0, " ");
  return normalized;
}

}  // namespace llmc
