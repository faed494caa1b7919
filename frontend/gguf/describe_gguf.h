#pragma once

#include "absl/status/statusor.h"
#include "frontend/description.h"
#include "frontend/gguf/gguf_file.h"

namespace llmc {

// GGUF's keys and tensor names are alike in every family, so families have no say in this.
absl::StatusOr<Description> DescribeGguf(const GgufFile& gguf);

}  // namespace llmc
