// What this processor's memory and multipliers allow a step, by measuring both.
#pragma once

#include <map>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runtime/cpu/kernels/peak.h"
#include "runtime/device.h"
#include "tools/llmrt/traffic.h"

namespace llmc {

class CpuLimits {
 public:
  // Comes before the plan is loaded, as FindBandwidth does.
  static absl::StatusOr<CpuLimits> Measure(const Plan& plan, int threads);

  // To move the step's bytes or to multiply by its weights, whichever takes longer. That counts
  // one multiply-add for each weight and token, and none for attention.
  absl::Duration LeastTime(const Step& step, absl::Span<const LaunchTime> launches) const;

  double bytes_per_second() const { return bytes_per_second_; }
  // For each kind of arithmetic that the plan's weights need. A multiply-add counts as two.
  const std::map<cpu::Arithmetic, double>& ops_per_second() const { return ops_per_second_; }

 private:
  explicit CpuLimits(const Plan& plan) : plan_(plan), traffic_(plan) {}

  const Plan& plan_;
  Traffic traffic_;
  double bytes_per_second_ = 0;
  std::map<cpu::Arithmetic, double> ops_per_second_;
};

}  // namespace llmc
