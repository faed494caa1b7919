#pragma once

#include <string>

#include "ir/graph.h"

namespace llmc {

// The graph in Graphviz's language, with a box around each fused region.
std::string ToDot(const ir::Graph& graph);

}  // namespace llmc
