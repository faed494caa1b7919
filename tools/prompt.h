#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace llmc {

// Where a command's text comes from. With neither member, it is standard input.
struct PromptSource {
  std::optional<std::string> text;
  std::optional<std::string> file;  // "-" is standard input.
};

// A file or a stream loses its byte-order mark, and its CRLF line ends become LF.
absl::StatusOr<std::string> ReadPrompt(const PromptSource& source);

}  // namespace llmc
