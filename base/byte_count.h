#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "absl/strings/str_format.h"

namespace llmc {

// As in "512 B", "1.5 KiB" and "3.2 GiB".
inline std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return absl::StrFormat("%d B", bytes);
  const int power = (std::bit_width(bytes) - 1) / 10;
  return absl::StrFormat("%.1f %ciB", std::ldexp(bytes, -10 * power), " KMGTPE"[power]);
}

}  // namespace llmc
