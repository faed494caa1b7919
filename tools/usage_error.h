// Marks an error as wrong usage, for options that are valid alone but not together.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace llmc {

inline constexpr std::string_view kUsagePayload = "llmc/usage";

inline absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsagePayload, {});
  return status;
}

inline bool IsUsageError(const absl::Status& status) {
  return status.GetPayload(kUsagePayload).has_value();
}

}  // namespace llmc
