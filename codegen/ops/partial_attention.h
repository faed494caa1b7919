// Attention over some of a query's positions, in a form that merges with that over the others.
#pragma once

#include <limits>
#include <vector>

#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/kernel/values.h"

namespace llmc::simt {

// A masked score weighs nothing, even against kLowestScore.
inline constexpr float kMaskedScore = -std::numeric_limits<float>::infinity();

struct SoftmaxStep {
  Float decay;  // What the sums so far must be multiplied by.
  Floats weights;
};

// Takes more scores, in base 2, into a running softmax. The team's lanes have different scores of
// the same query: they agree on `largest`, and each keeps the total of its own weights.
SoftmaxStep AdvanceSoftmax(const Team& team, const Floats& scores, Local& largest, Local& total);

struct PartialAttention {
  Float largest;  // The largest score, in base 2.
  Float total;    // Of the weights, each relative to that score's.
  Floats sums;    // Some columns of the sum of the values under those weights.
};

PartialAttention Merge(const std::vector<PartialAttention>& parts);
// Merges those of the team's lanes that are a multiple of `stride` apart.
PartialAttention MergeLanes(const PartialAttention& own, const Team& team, int stride = 1);

}  // namespace llmc::simt
