// Runs a plan on its device beside the reference evaluator.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/evaluator.h"
#include "runtime/engine.h"

namespace llmc {

// The relative L2 error that a row of a region's result may have, by the narrowest type that the
// device may use on the way to it.
struct Tolerances {
  float f32 = 0.001F;
  float sixteen_bit = 0.01F;
  // Rounding typical activations to int8 costs under 1%, but a real model's outliers coarsen it.
  float eight_bit = 0.15F;
};

// Not a number if either row has one. Equal infinities, as in masked scores, count for nothing.
double RelativeError(absl::Span<const float> actual, absl::Span<const float> expected);

// The reference computes each region from the device's own inputs, so errors do not pile up and
// the first region to differ is the one at fault.
class PlanChecker {
 public:
  static absl::StatusOr<std::unique_ptr<PlanChecker>> Create(
      const std::shared_ptr<const PlanFile>& file, EngineOptions options,
      const Tolerances& tolerances);

  // Runs one step, and returns the device's logits, or an error that names the op that differs.
  absl::StatusOr<std::vector<float>> Run(absl::Span<const Chunk> chunks);

  Engine& engine() { return *engine_; }
  // The largest so far.
  float worst_error() const { return worst_error_; }

 private:
  // A value that reaches the device's memory.
  struct Probe {
    int buffer;
    float tolerance;
  };

  PlanChecker(std::unique_ptr<Engine> engine, ir::Graph graph, ir::WeightTable weights);
  void PlaceProbes(const Tolerances& tolerances);
  ir::StepInputs Describe(absl::Span<const Chunk> chunks) const;
  absl::Status Compare(ir::NodeId id, const ir::StepInputs& step, std::vector<float>& values);

  std::unique_ptr<Engine> engine_;
  ir::Graph graph_;
  ir::WeightTable weights_;
  ir::Evaluator evaluator_;
  absl::flat_hash_map<ir::NodeId, Probe> probes_;
  float worst_error_ = 0;
};

}  // namespace llmc
