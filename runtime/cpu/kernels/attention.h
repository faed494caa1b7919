// The microkernels of attention, each of which covers one head's part of one cache page.
//
// A page holds its heads one after another. A head's keys are [dimension][position] and its values
// [position][dimension], so that both products run along rows of f16 with no horizontal sums. Every
// value in a cache is finite.
#pragma once

#include <cstdint>
#include <limits>

#include "runtime/plan/step.h"

namespace llmc::cpu {

// The most queries in a call.
inline constexpr int kMaxQueries = 96;

struct HeadPage {
  const uint16_t* values;
  int head_size;
  int positions;                      // Those of interest, from the first.
  const uint16_t* upcoming = values;  // Another head's page to prefetch, meanwhile.
};

// One query's scores for the positions of a page, or the weights that replace them.
struct alignas(64) PageScores {
  float values[kPageTokens];
};

// The softmax of the scores seen so far. Their weights are exp(score - max), and add up to `sum`.
// A score may be somewhat above `max`.
struct SoftmaxState {
  float max = std::numeric_limits<float>::lowest();
  float sum = 0;
};

// Queries and outputs are rows of head_size floats.
struct AttentionKernels {
  // scores[q] = queries[q] · keys. Scores past the positions of interest are unspecified.
  void (*score)(const float* queries, int count, const HeadPage& keys, PageScores* scores);
  // Turns each query's first visible[q] scores into weights and the rest into zeros, and rescales
  // its output to the new state. visible[q] may be negative or beyond the page.
  void (*weigh)(PageScores* scores, const int* visible, int count, int head_size,
                SoftmaxState* states, float* outputs);
  // outputs[q] += weights[q] · values. Weights past the positions of interest must be zero.
  void (*mix)(const PageScores* weights, int count, const HeadPage& values, float* outputs);
  // out = factor * in, and out += factor * in, for one head.
  void (*scale)(const float* in, float factor, int head_size, float* out);
  void (*add_scaled)(const float* in, float factor, int head_size, float* out);
};

const AttentionKernels& GetAttentionKernels();

}  // namespace llmc::cpu
