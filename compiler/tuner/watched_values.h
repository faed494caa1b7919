// Compares two plans of one model by the values around the first instance of each task. The
// reference evaluator would take minutes for each variant, and the logits alone hide too much.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/engine.h"

namespace llmc {

struct WatchedValue {
  std::string name;
  std::string task;  // Empty if it is only the input of a watched task.
  size_t width;
  std::vector<float> rows;
};

// Makes the watched values outlast a step. The rest of the arena is shared as usual.
void KeepWatchedValues(Plan& plan);

// After a step with these counts, in the order in which they were computed.
absl::StatusOr<std::vector<WatchedValue>> ReadWatchedValues(Engine& engine, RowCounts rows);

// A row of a task's result may differ by `tolerance`, beyond what earlier differences explain.
absl::Status CompareWatchedValues(const std::vector<WatchedValue>& actual,
                                  const std::vector<WatchedValue>& expected, double tolerance);

}  // namespace llmc
