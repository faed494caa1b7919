// What lowering needs from a target.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "codegen/plan_builder.h"
#include "runtime/plan/plan.h"

namespace llmc {

// A task with the buffers that its operands stand for.
struct BoundTask {
  std::string name;
  Extent extent = Extent::kTokens;
  Task task;
  std::vector<Argument> arguments;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual WeightOrder matrix_order() const = 0;

  // Adds launches that perform the task for every row count from 1 to kMaxStepTokens.
  virtual absl::Status Lower(const BoundTask& task, PlanBuilder& builder) = 0;

  // Called after the last task, to put the kernels in the plan.
  virtual absl::Status Finish(Plan& plan) = 0;
};

}  // namespace llmc
