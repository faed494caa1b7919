// The base of tests that run hand-made plans on the stand-in driver, even where there is a GPU.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device.h"
#include "tests/runtime/cuda/stand_in/stand_in.h"
#include "tests/support/status.h"

namespace llmc {

class OnStandIn : public testing::Test {
 protected:
  static constexpr int kWidth = 64;
  static constexpr int kMaxRows = 64;
  enum Parameter { kStep, kLogits, kState };

  void SetUp() override { Counters(); }  // Which loads the stand-in.
  void TearDown() override;

  // Sets one of the stand-in's variables for the rest of the test.
  void Set(const char* variable, int value);
  static stand_in::Counters Counters();

  // Sets plan_ to one kernel, with a block of kWidth threads for each token. Its body may use the
  // words of `step`, of `logits` (kWidth a token), and of `state` (kWidth in all).
  absl::Status PlanKernel(const std::string& body, int architecture = 90);
  absl::Status Load(std::optional<bool> dependent_launch = {});
  // Asks for the logits of every token.
  absl::StatusOr<std::vector<float>> Run(const std::vector<int32_t>& tokens);

  Plan plan_;
  std::unique_ptr<Device> device_;

 private:
  std::vector<const char*> variables_;
};

}  // namespace llmc
