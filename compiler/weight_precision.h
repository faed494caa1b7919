#pragma once

#include <optional>

#include "absl/status/status.h"
#include "ir/graph.h"
#include "ir/weight_table.h"

namespace llmc {

// Converts every matrix to the dense `form`. With none, only the f32 matrices of matmuls change:
// to f16, or to bf16 where their values are too large or too small for it.
absl::Status SetWeightPrecision(const std::optional<WeightForm>& form, ir::Graph& graph,
                                ir::WeightTable& weights);

}  // namespace llmc
