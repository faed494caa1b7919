// The microkernels of a matmul, for the best instruction set that the processor has.
#pragma once

#include <cstdint>

#include "weights/layout.h"

namespace llmc::cpu {

// The activations of a whole step, as slabs (see forms.h).
struct Activations {
  void* slabs;
  int tokens;
  int columns;
};

inline constexpr int kMaxStripPanels = 4;
inline constexpr int kMaxStripTokens = 128;
// In floats. An odd number of cache lines spreads a panel's products over the whole cache.
inline constexpr int kProductStride = (kMaxStripPanels + 1) * kPanelRows;

// A strip for one token may be this wide, so that it streams from memory without a break.
inline constexpr int kMaxSingleTokenPanels = 64;

// Consecutive panels of a matrix in WeightOrder::kLanes, and the tokens to multiply by them.
struct Strip {
  const uint8_t* matrix;
  int first_panel;
  int panels;
  int first_token;
  int tokens;
};

struct MatmulKernels {
  // Stores one token's activations. `row` is padded with zeros to a multiple of 32.
  void (*store_row)(const float* row, int token, const Activations& activations);
  // Sets products[token in strip * kProductStride + row in strip]. They are aligned to 64 bytes.
  void (*multiply)(const Strip& strip, const Activations& activations, float* products);
};

// The form is one of kForms.
const MatmulKernels& MatmulKernelsFor(const WeightForm& form);

}  // namespace llmc::cpu
