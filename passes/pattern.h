// Patterns that resemble the expressions they find.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"
#include "passes/fuser.h"

namespace llmc::passes {

struct Pattern {
  // Lets a node inside the pattern have users outside it.
  Pattern Shared() const;

  std::vector<ir::Op> ops;  // Any of these. With none, the pattern is a leaf.
  // For the node's leading inputs. Those of add and mul match in either order.
  std::vector<Pattern> inputs;
  bool (*has_type)(const ir::Type&) = nullptr;  // What a leaf asks of its node.
  bool shared = false;
};

// Leaves.
inline Pattern Rows() { return {.has_type = ir::IsActivation}; }
inline Pattern Vector() { return {.has_type = ir::IsVector}; }
inline Pattern Scalar() { return {.has_type = ir::IsScalar}; }

inline Pattern Add(const Pattern& x, const Pattern& y) { return {{ir::Op::kAdd}, {x, y}}; }
inline Pattern Mul(const Pattern& x, const Pattern& y) { return {{ir::Op::kMul}, {x, y}}; }
inline Pattern Activation(const Pattern& x) { return {{ir::Op::kSilu, ir::Op::kGeluTanh}, {x}}; }
inline Pattern Norm(const Pattern& x) { return {{ir::Op::kRmsNorm, ir::Op::kLayerNorm}, {x}}; }
inline Pattern Scores(const Pattern& queries) { return {{ir::Op::kScores}, {queries}}; }
inline Pattern CausalMask(const Pattern& x) { return {{ir::Op::kCausalMask}, {x}}; }
inline Pattern Softmax(const Pattern& x) { return {{ir::Op::kSoftmax}, {x}}; }
inline Pattern Mix(const Pattern& weights) { return {{ir::Op::kMix}, {weights}}; }

// The named fusions' patterns, which the general passes leave alone.
inline Pattern BiasActivation() { return Activation(Add(Rows(), Vector())); }
inline Pattern GatedActivation() { return Mul(Activation(Rows()), Rows()); }
inline Pattern ResidualNorm() { return Norm(Add(Rows(), Rows()).Shared()); }
inline Pattern ScaleMaskSoftmax(const Pattern& scores = Rows()) {
  return Softmax(CausalMask(Mul(scores, Scalar())));
}

// The nodes that the pattern matches at `root`, root first, without those of its leaves.
std::optional<std::vector<ir::NodeId>> Match(const Fuser& fuser, const Pattern& pattern,
                                             ir::NodeId root);

// Makes one region of each match. Returns how many there were.
int FuseMatches(ir::Graph& graph, const Pattern& pattern);

}  // namespace llmc::passes
