// Finds the fastest values of a plan's knobs, knowing nothing of what they mean.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "codegen/tuning.h"
#include "runtime/plan/plan.h"

namespace llmc {

// Of all of a task's launches in one step.
struct Timing {
  double seconds = 0;  // The median of the repetitions.
  double spread = 0;   // Their interquartile range, as a share of that.
};

using Shapes = std::set<StepShape>;
using Timings = std::map<StepShape, std::map<std::string, Timing>>;  // By step, then by task.

// Compiles and runs one model, with any tuning.
class Trials {
 public:
  virtual ~Trials() = default;

  // Those of the steps that can be timed.
  virtual Shapes shapes() const = 0;
  // One knob's value may decide which others there are.
  virtual absl::StatusOr<std::vector<Choice>> ChoicesOf(const Tuning& tuning) = 0;
  // Fails where results differ beyond rounding from those with no tuning.
  virtual absl::StatusOr<Timings> Time(const Tuning& tuning, const Shapes& shapes) = 0;
};

// Tries each value of each knob once, on top of the best found so far. One trial varies many knobs:
// any that belong to different tasks or affect different steps. The result names every task, with
// the knobs whose defaults were beaten by more than the noise. `report` is given lines of progress.
absl::StatusOr<Tuning> Search(Trials& trials, absl::FunctionRef<void(std::string_view)> report);

}  // namespace llmc
