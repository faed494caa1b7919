#include "tools/llmrt/cpu_limits.h"

#include <algorithm>
#include <atomic>

#include "base/status.h"
#include "runtime/cpu/cpu_device.h"
#include "runtime/devices.h"
#include "runtime/text/stopwatch.h"
#include "tools/llmrt/bandwidth.h"

namespace llmc {
namespace {

void ForEachMatrix(const Launch& launch, absl::FunctionRef<void(const Matrix&)> visit) {
  const CpuCall* call = launch.call.AsCpuCall();
  const MatmulTask* task = call == nullptr ? nullptr : call->task.AsMatmulTask();
  if (task == nullptr) return;
  for (const Segment& segment : task->segments) std::ranges::for_each(segment.matrices, visit);
}

double MeasurePeak(cpu::Arithmetic arithmetic, cpu::ThreadPool& pool) {
  constexpr int kPasses = 8;
  constexpr int kLoopsEach = 4;
  double best = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    std::atomic<int64_t> multiply_adds = 0;
    Stopwatch stopwatch;
    pool.ParallelFor(kLoopsEach * pool.threads(), [&](int /*item*/, int /*thread*/) {
      multiply_adds += cpu::MultiplyAtPeak(arithmetic);
    });
    best = std::max(best, 2 * multiply_adds / absl::ToDoubleSeconds(stopwatch.Lap()));
  }
  return best;
}

}  // namespace

absl::StatusOr<CpuLimits> CpuLimits::Measure(const Plan& plan, int threads) {
  if (plan.target != Target::kCpu) return Unsupported("--limits needs a plan for the CPU");
  CpuLimits limits(plan);
  ASSIGN_OR_RETURN(const DeviceInfo device, FindDevice(Target::kCpu, 0));
  ASSIGN_OR_RETURN(const Bandwidth bandwidth, FindBandwidth(device, threads));
  limits.bytes_per_second_ = bandwidth.bytes_per_second;
  for (const Launch& launch : plan.launches) {
    ForEachMatrix(launch, [&](const Matrix& matrix) {
      limits.ops_per_second_.try_emplace(cpu::ArithmeticOf(matrix.form));
    });
  }
  ASSIGN_OR_RETURN(const auto pool, StartCpuThreads(threads));
  for (auto& [arithmetic, speed] : limits.ops_per_second_) speed = MeasurePeak(arithmetic, *pool);
  return limits;
}

absl::Duration CpuLimits::LeastTime(const Step& step, absl::Span<const LaunchTime> launches) const {
  const RowCounts rows{step.token_count, step.output_count};
  double moving = 0;
  double multiplying = 0;
  for (const LaunchTime& each : launches) {
    const Launch& launch = plan_.launches[each.launch];
    moving += traffic_.BytesOf(launch, step) / bytes_per_second_;
    ForEachMatrix(launch, [&](const Matrix& matrix) {
      multiplying += 2.0 * rows[launch.extent] * matrix.rows * matrix.columns /
                     ops_per_second_.at(cpu::ArithmeticOf(matrix.form));
    });
  }
  return absl::Seconds(std::max(moving, multiplying));
}

}  // namespace llmc
