// The operations of the graph. The reference evaluator defines exactly what each computes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace llmc::ir {

enum class Op : uint8_t {
  // Sources.
  kTokenIds,    // i32[T]
  kPositions,   // i32[T]
  kOutputRows,  // i32[R]
  kWeight,      // The tensor with the node's name.
  kCache,       // State with the node's name, as the step finds it.
  kConstant,    // A scalar.

  // Elementwise. The second operand of add and mul may be a vector along the rows, or a scalar.
  kAdd,
  kMul,
  kSilu,
  kGeluTanh,
  kRope,        // (x, rotation): turns adjacent pairs of columns, alike in every head.
  kCausalMask,  // (scores, positions): minus infinity after each token's own position.
  kCacheWrite,  // (cache, x): the cache with each token's row at its position.

  kLookup,      // (table, indices): rows of a weight.
  kSelectRows,  // (x, indices): rows of an activation.
  kRotation,    // (positions, frequencies): the cosine and sine of each product, interleaved.
  kMatmul,      // (x, weight): x times the weight's transpose.
  kRmsNorm,     // (x, gain)
  kLayerNorm,   // (x, gain, bias)
  kScores,      // (queries, key cache): [T, heads, C] dot products within each token's sequence.
  kSoftmax,     // Along the last dimension.
  kMix,         // (weights, value cache): each head's weighted sum within the token's sequence.
};

enum class OpClass : uint8_t {
  kSource,       // Computes nothing, and belongs to no region.
  kElementwise,  // Can be part of a prologue or an epilogue.
  kAnchor,       // Needs a kernel of its own kind.
};

// Ops have at most one numeric attribute.
struct OpInfo {
  Op op;
  std::string_view name;
  OpClass op_class;
  int arity;
  std::string_view attribute;  // Its name in the text form, or empty.
};

const OpInfo& Info(Op op);
std::optional<Op> FindOp(std::string_view name);

inline bool IsSource(Op op) { return Info(op).op_class == OpClass::kSource; }
inline bool IsElementwise(Op op) { return Info(op).op_class == OpClass::kElementwise; }
inline bool IsNorm(Op op) { return op == Op::kRmsNorm || op == Op::kLayerNorm; }

}  // namespace llmc::ir
