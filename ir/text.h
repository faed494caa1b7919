// The graph's text form. A line is a node, and braces hold the nodes of a fused region:
//
//   @up = weight : weight<f16>[64,16]
//   matmul {
//     %5 = matmul %3, @up : f32[T,64]
//     %6 = silu %5 : f32[T,64]
//   }
//   return %9
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ir/graph.h"

namespace llmc::ir {

// How the text refers to a node: "@name" for a weight or a cache, and "%7" for any other.
std::string Label(const Graph& graph, NodeId id);

// The node's line.
std::string PrintNode(const Graph& graph, NodeId id);
std::string Print(const Graph& graph);

// Returns a verified graph. Labels are arbitrary, the types of computed nodes are optional, and
// '#' starts a comment.
absl::StatusOr<Graph> Parse(std::string_view text);

}  // namespace llmc::ir
