#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace llmc {

// Writes a result to standard output at once, and reports a failure such as a full disk.
absl::Status Print(std::string_view text);

// Refuses an output path that would cost the user an input, or a model's weights or settings. A
// file with `own_mark` near its start is an earlier output of the same kind, and may be replaced.
absl::Status CheckOutputPath(const std::string& path, absl::Span<const std::string> inputs,
                             std::string_view own_mark = "");

}  // namespace llmc
