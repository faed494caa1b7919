#include "tools/output.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/match.h"
#include "base/mapped_file.h"
#include "base/status.h"

namespace llmc {
namespace {

bool HasMark(const std::string& path, std::string_view mark) {
  constexpr size_t kStartBytes = 64;
  const auto file = MappedFile::Open(path);
  return !mark.empty() && file.ok() &&
         absl::StrContains((*file)->text().substr(0, kStartBytes), mark);
}

}  // namespace

absl::Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write to standard output");
  }
  return absl::OkStatus();
}

absl::Status CheckOutputPath(const std::string& path, absl::Span<const std::string> inputs,
                             std::string_view own_mark) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(input, path, ignored)) {
      return Invalid("the output ", path, " is an input too; choose another name");
    }
  }
  if ((path.ends_with(".gguf") || path.ends_with(".safetensors") || path.ends_with(".json")) &&
      std::filesystem::exists(path, ignored) && !HasMark(path, own_mark)) {
    return Invalid("the output ", path,
                   " exists, and is named like a model's file; choose another name");
  }
  return absl::OkStatus();
}

}  // namespace llmc
