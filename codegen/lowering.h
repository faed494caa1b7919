#pragma once

#include "absl/status/status.h"
#include "codegen/backend.h"
#include "ir/graph.h"

namespace llmc {

// Adds a graph's weight table, buffers and launches to the plan. Backend::Finish adds the kernels.
absl::Status Lower(const ir::Graph& graph, Backend& backend, Plan& plan);

}  // namespace llmc
