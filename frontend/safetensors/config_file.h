#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "frontend/metadata.h"

namespace llmc {

// Reads a JSON file of settings. A nested object has the value `true`, and its members have dotted
// keys, as in "rope_scaling.factor". A null counts as absent.
absl::StatusOr<Metadata> ReadConfig(const std::string& path);

}  // namespace llmc
