#include "tools/prompt.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace llmc {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

absl::StatusOr<std::string> ReadText(std::FILE* stream, std::string_view name) {
  std::string text;
  std::array<char, 1 << 16> block;
  while (std::feof(stream) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), stream));
    if (std::ferror(stream) != 0) {
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", name));
    }
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return Invalid(name, " is in UTF-16; save it as UTF-8");
  }
  return absl::StrReplaceAll(absl::StripPrefix(text, kByteOrderMark), {{"\r\n", "\n"}});
}

}  // namespace

absl::StatusOr<std::string> ReadPrompt(const PromptSource& source) {
  if (source.text) return *source.text;
  if (!source.file || *source.file == "-") {
    if (isatty(STDIN_FILENO) != 0) std::fputs("Type the text, then Ctrl-D.\n", stderr);
    return ReadText(stdin, "standard input");
  }
  std::FILE* file = std::fopen(source.file->c_str(), "rb");
  if (file == nullptr) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", *source.file));
  }
  const absl::Cleanup close = [file] { std::fclose(file); };
  return ReadText(file, *source.file);
}

}  // namespace llmc
