#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ir/graph.h"

namespace llmc::passes {

struct PassResult {
  std::string_view name;
  int count;  // How many times it fired; 0 if it was off.
};

// In the order in which they run.
std::vector<std::string> PassNames();

// Runs every pass but the disabled ones, and verifies the graph after each.
absl::StatusOr<std::vector<PassResult>> RunPasses(ir::Graph& graph,
                                                  absl::Span<const std::string> disabled);

}  // namespace llmc::passes
