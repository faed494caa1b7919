// Reads a plan back as a model, to check it or to compile it for another target.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "frontend/model.h"
#include "runtime/plan/plan_file.h"

namespace llmc {

// Views of the packed weights, which keep the file open.
ir::WeightTable WeightsOf(const std::shared_ptr<const PlanFile>& file);

absl::StatusOr<Model> ImportPlan(const std::shared_ptr<const PlanFile>& file);

}  // namespace llmc
