#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "nlohmann/json.hpp"

namespace llmc {

// Reads a file that holds one JSON object. Errors name the file.
absl::StatusOr<nlohmann::json> ReadJson(const std::string& path);

}  // namespace llmc
