#pragma once

#include "absl/status/status.h"
#include "ir/graph.h"

namespace llmc::ir {

// Checks all that the rest of the compiler assumes of a graph: SSA order, types, names, that
// regions are runs, and that caches can be updated in place.
absl::Status Verify(const Graph& graph);

}  // namespace llmc::ir
