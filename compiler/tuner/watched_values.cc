#include "compiler/tuner/watched_values.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "compiler/plan_checker.h"

namespace llmc {
namespace {

// How much a task may magnify a difference in its inputs. A gated unit doubles one.
constexpr double kMagnification = 3;

// Scratch differs from variant to variant. A value of the graph has its label for a name.
bool HoldsValue(const Buffer& buffer) {
  return buffer.space == Space::kArena && buffer.name.starts_with('%');
}

// The watched buffers, each with the watched task that writes it, if any.
std::map<int, std::string> WatchedBuffers(const Plan& plan) {
  std::map<std::string, std::string> first_region;  // By task.
  std::map<int, std::string> buffers;
  for (const Launch& launch : plan.launches) {
    if (launch.task.empty()) continue;
    if (first_region.try_emplace(launch.task, launch.name).first->second != launch.name) continue;
    for (const Argument& argument : launch.arguments) {
      if (!HoldsValue(plan.buffers[argument.buffer])) continue;
      std::string& writer = buffers[argument.buffer];
      if (argument.written) writer = launch.task;
    }
  }
  return buffers;
}

// Not a number if any row's is.
double WorstError(const WatchedValue& actual, const WatchedValue& expected) {
  double worst = 0;
  for (size_t start = 0; start < expected.rows.size(); start += expected.width) {
    const double error = RelativeError({&actual.rows[start], expected.width},
                                       {&expected.rows[start], expected.width});
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return worst;
}

}  // namespace

void KeepWatchedValues(Plan& plan) {
  for (const auto& [buffer, task] : WatchedBuffers(plan)) {
    plan.buffers[buffer].last_use = static_cast<int>(plan.launches.size());
  }
}

absl::StatusOr<std::vector<WatchedValue>> ReadWatchedValues(Engine& engine, RowCounts rows) {
  std::vector<WatchedValue> values;
  for (const auto& [index, task] : WatchedBuffers(engine.plan())) {
    const Buffer& buffer = engine.plan().buffers[index];
    const size_t width = buffer.size->per_row / sizeof(float);
    values.push_back(
        {buffer.name, task, width, std::vector<float>(width * rows[buffer.size->extent])});
    RETURN_IF_ERROR(engine.device().Read(index, absl::MakeSpan(values.back().rows)));
  }
  return values;
}

absl::Status CompareWatchedValues(const std::vector<WatchedValue>& actual,
                                  const std::vector<WatchedValue>& expected, double tolerance) {
  if (!std::ranges::equal(actual, expected, {}, &WatchedValue::name, &WatchedValue::name)) {
    return absl::InternalError("its launches use other values than the default's do");
  }
  double inherited = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = WorstError(actual[i], expected[i]);
    const double allowed = tolerance + kMagnification * inherited;
    if (std::isnan(error) || (error > allowed && !expected[i].task.empty())) {
      return absl::DataLossError(
          absl::StrFormat("%s differs from the default's by %.3g%%, where %.3g%% is allowed",
                          expected[i].name, 100 * error, 100 * allowed));
    }
    inherited = std::max(inherited, error);
  }
  return absl::OkStatus();
}

}  // namespace llmc
