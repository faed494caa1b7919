#pragma once

#include <chrono>
#include <utility>

#include "absl/time/time.h"

namespace llmc {

class Stopwatch {
 public:
  // The time since the last lap, or since the stopwatch was made.
  absl::Duration Lap() {
    const auto now = std::chrono::steady_clock::now();
    return absl::FromChrono(now - std::exchange(start_, now));
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace llmc
