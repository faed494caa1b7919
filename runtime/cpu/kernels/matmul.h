// The microkernels of a matmul, for the best instruction set that the processor has.
#pragma once

#include <cstdint>

#include "runtime/cpu/kernels/rows.h"
#include "weights/layout.h"

namespace llmc::cpu {

// The activations of a whole step, as slabs (see forms.h).
struct Activations {
  void* slabs;
  int tokens;
  int columns;
};

// Every kernel's tile divides this many panels and, where tiles share weights, this many tokens.
inline constexpr int kWholeTilePanels = 2;
inline constexpr int kWholeTileTokens = 12;

// Up to this many tokens, memory sets the pace.
inline constexpr int kFewTokens = 8;
inline constexpr int kMaxStripTokens = 11 * kWholeTileTokens;

// For many tokens, this many panels advance together.
inline constexpr int kGroupPanels = 4;

// Consecutive panels of a matrix in WeightOrder::kLanes, and the tokens to multiply by them.
struct Strip {
  const uint8_t* weights;
  int panels;
  int first_token;
  int tokens;
  const uint8_t* upcoming = weights;  // What this thread is likely to read next, to prefetch.
};

struct MatmulKernels {
  // Stores one token's activations. `row` is padded with zeros to a multiple of 32.
  void (*store_row)(const float* row, int token, const Activations& activations);
  // Sets products[token in strip][row in strip]. Its rows are aligned to 64 bytes, and have room
  // for one more panel.
  void (*multiply)(const Strip& strip, const Activations& activations, Rows<float> products);
};

// The form is one of kForms.
const MatmulKernels& MatmulKernelsFor(const WeightForm& form);

}  // namespace llmc::cpu
