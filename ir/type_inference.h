#pragma once

#include "absl/status/statusor.h"
#include "ir/graph.h"

namespace llmc::ir {

// The typing rules. The node's inputs are nodes of `graph`; a weight or a cache declares its type.
absl::StatusOr<Type> InferType(const Graph& graph, const Node& node);

}  // namespace llmc::ir
