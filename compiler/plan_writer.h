// Writes the parts of a plan file, as runtime/plan/plan_file.h lays them out.
#pragma once

#include "absl/status/status.h"
#include "base/atomic_file.h"
#include "ir/weight_table.h"
#include "runtime/plan/plan.h"

namespace llmc {

// Packs each tensor to its place, a few megabytes at a time, and fills in its checksum. It touches
// nothing of the plan but its weights.
absl::Status WriteWeights(const ir::WeightTable& tensors, Plan& plan, const AtomicFile& file);

absl::Status WriteHeader(const Plan& plan, const AtomicFile& file);

}  // namespace llmc
