#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/str_format.h"

namespace llmc {

// As in "512 B", "1.5 KiB" and "3.2 GiB".
inline std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  const char* unit = "KMGTPE";
  double amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return absl::StrFormat("%.1f %ciB", amount, *unit);
}

}  // namespace llmc
