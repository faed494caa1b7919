// What the host and the sampling kernels agree on. A step that samples has one token for each of
// its sequences. It ends by drawing their next tokens, and by turning the step buffer into the step
// that runs those, so the device needs nothing from the host between two tokens.
#pragma once

#include <cstdint>

#include "runtime/plan/step.h"

namespace llmc {

inline constexpr int kPenaltyWindow = 64;
// The largest top-k that a device serves.
inline constexpr int kMaxCandidates = 64;
// While the host waits for one step, the next is queued behind it.
inline constexpr int kQueuedSteps = 2;
// Stands for the token where some logit is not finite.
inline constexpr int32_t kNotDrawn = -1;

// How the token of one row is drawn, in the terms that cost a kernel least.
struct Draw {
  // The token at position p is at p % kPenaltyWindow, and unused entries are negative.
  int32_t recent[kPenaltyWindow];
  // The factors for the logits of recent tokens. With 1, those are left as they are.
  float positive_penalty;
  float negative_penalty;
  int32_t top_k;  // 1 to kMaxCandidates.
  float top_p;
  float widest_gap;  // How far min-p lets a logit be below the highest.
  float sharpness;   // log2(e) / temperature.
  uint32_t seed[2];
};

// What the device leaves for the host. A row's token is at the position that follows its own.
struct Drawn {
  int32_t tokens[kMaxStepTokens][kQueuedSteps];  // By row, then by position % kQueuedSteps.
};

// A penalized logit stays within this, since an extreme penalty could overflow.
inline constexpr float kMaxPenalizedLogit = 1e30F;

inline constexpr int kRandomBits = 24;

// The random number, below 2^kRandomBits, that decides the token at a position. It is a hash, so
// the host and the device agree without sharing any state. A Word is 32 bits that wrap around.
template <typename Word>
Word RandomAt(Word position, Word seed_low, Word seed_high) {
  const auto mix = [](Word x) {  // MurmurHash3's finalizer.
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;
    x = (x ^ (x >> 13)) * 0xC2B2AE35U;
    return x ^ (x >> 16);
  };
  return mix(mix(mix(position) ^ seed_low) + seed_high) >> (32 - kRandomBits);
}

}  // namespace llmc
