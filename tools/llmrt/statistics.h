#pragma once

#include <cmath>
#include <cstdint>

namespace llmc {

// The mean and the spread of values that come one at a time, by Welford's method.
class Statistics {
 public:
  void Add(double value) {
    const double deviation = value - mean_;
    mean_ += deviation / ++count_;
    squared_deviations_ += deviation * (value - mean_);
  }

  int64_t count() const { return count_; }
  double mean() const { return mean_; }
  double deviation() const {
    return count_ > 1 ? std::sqrt(squared_deviations_ / (count_ - 1)) : 0;
  }

 private:
  int64_t count_ = 0;
  double mean_ = 0;
  double squared_deviations_ = 0;
};

}  // namespace llmc
