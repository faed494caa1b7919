#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace llmc {

// Writes a result to standard output at once, and reports a failure such as a full disk.
absl::Status Print(std::string_view text);

}  // namespace llmc
