#pragma once

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "frontend/description.h"

namespace llmc {

// Describes a Hugging Face folder. Its weights are those of `weights_file`, if one is named.
absl::StatusOr<Description> DescribeFolder(
    const std::filesystem::path& folder, const std::optional<std::filesystem::path>& weights_file);

}  // namespace llmc
