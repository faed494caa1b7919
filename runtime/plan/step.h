// The step buffer: everything that changes between steps, as 32-bit integers that kernels read.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"

namespace llmc {

inline constexpr int kMaxStepTokens = 512;
inline constexpr int kPageTokens = 64;
// Low enough that kernels can add positions, and hold one exactly in an f32.
inline constexpr int kMaxContext = 1 << 24;

// A step is a ragged list of tokens. Those of one sequence form one run, with rising positions.
struct Step {
  int32_t token_count;
  int32_t output_count;
  // The positions that a sequence can hold: a multiple of kPageTokens, fixed at load.
  int32_t context;
  int32_t reserved;

  int32_t tokens[kMaxStepTokens];
  int32_t positions[kMaxStepTokens];
  // Where each token's keys and values go: page * kPageTokens + position % kPageTokens.
  int32_t slots[kMaxStepTokens];
  // Where the pages of each token's sequence start in the page table.
  int32_t page_table_starts[kMaxStepTokens];
  // One past the last token of each token's run.
  int32_t run_ends[kMaxStepTokens];
  // The tokens whose logits are asked for.
  int32_t output_rows[kMaxStepTokens];

  // The page table follows the struct. Position p of token t's sequence lies in page
  // page_table()[page_table_starts[t] + p / kPageTokens].
  const int32_t* page_table() const { return reinterpret_cast<const int32_t*>(this + 1); }
};

// Rounds a count up to one of a few values, so that GPUs record a few schedules and replay them.
// The ranges of a GPU's launches end at such values, and the arena has room for them.
constexpr int RowBucket(int rows) {
  if (rows == 0 || rows > 32) return RoundUp(rows, 32);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(rows)));
}

}  // namespace llmc
