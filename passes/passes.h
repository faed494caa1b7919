// Every pass. Each returns how many times it fired.
//
// No two passes fuse the same edge, so turning one off shows what it is worth, and finds the one
// that is wrong.
#pragma once

#include "ir/graph.h"

namespace llmc::passes {

// Selects the output rows before the last row-wise ops, which then run on those rows alone.
int HoistRowSelection(ir::Graph& graph);

// Drops the nodes that the logits do not depend on.
int RemoveDeadCode(ir::Graph& graph);

// activation(x + bias)
int FuseBiasActivation(ir::Graph& graph);

// activation(gate) * up
int FuseGatedActivation(ir::Graph& graph);

// norm(x + y), where the sum may have other users.
int FuseResidualNorm(ir::Graph& graph);

// softmax(mask(scores * scale))
int FuseScaleMaskSoftmax(ir::Graph& graph);

// That softmax with the products before and after it, so that scores never reach memory.
int FuseFlashAttention(ir::Graph& graph);

// Joins other elementwise nodes, such as a bias, RoPE and a cache write.
int FuseElementwiseChains(ir::Graph& graph);

// Attaches an elementwise region to the matmuls that feed it.
int FuseMatmulEpilogues(ir::Graph& graph);

// Merges matmuls of the same input, such as Q, K and V. Their weights stay apart, since a file may
// store each in a different format.
int MergeSiblingMatmuls(ir::Graph& graph);

// Attaches a norm's region to the matmuls that read it.
int FuseNormPrologues(ir::Graph& graph);

}  // namespace llmc::passes
