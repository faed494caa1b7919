// The base of the conformance suite, which every target must pass on whatever device it finds.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/plan_checker.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {

// The lengths of a step's chunks, by sequence. 0 leaves a sequence out.
using StepLengths = std::vector<int>;

// Each instantiation is named for its target, as in "cuda/Conformance.Lookup/0".
class Conformance : public testing::TestWithParam<Target> {
 protected:
  // A target with no device fails: passing by skipping would hide a broken driver path.
  void SetUp() override;

  // For this target's device alone. F32 matrices stay f32 where the model has no others.
  absl::StatusOr<std::shared_ptr<const PlanFile>> Compile(
      Model model, const std::vector<std::string>& disabled_passes = {}) const;

  // Runs the steps, with logits for every token, and compares each region with the reference.
  absl::Status CheckSteps(Model model, const std::vector<StepLengths>& steps,
                          const std::vector<std::string>& disabled_passes = {}) const;

  // Checks the steps with each value of each knob that the model's kernels have on this target.
  absl::Status CheckEveryVariant(absl::FunctionRef<Model()> make_model,
                                 const std::vector<StepLengths>& steps);

  int variant_ = 0;
  Tuning tuning_;

 private:
  CompileOptions OptionsFor(const Model& model,
                            const std::vector<std::string>& disabled_passes) const;
};

// On normally distributed values, int8 activations cost 0.5% to 0.7% of a product, and twice that
// where two products meet.
inline constexpr Tolerances kRandomModelTolerances{.eight_bit = 0.025F};

std::vector<int32_t> RandomTokens(int count, int vocabulary_size, uint32_t seed);

}  // namespace llmc
