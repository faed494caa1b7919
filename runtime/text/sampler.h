#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "runtime/plan/draw.h"
#include "runtime/plan/model_info.h"

namespace llmc {

// They apply in this order, which is llama.cpp's, as are the defaults.
struct SamplingSettings {
  float repeat_penalty = 1.0F;  // For the last kPenaltyWindow tokens.
  int top_k = 40;               // 0 keeps every token.
  float top_p = 0.95F;
  float min_p = 0.05F;
  float temperature = 0.8F;  // 0 takes the likeliest token.

  // Takes those settings that `chosen` has, and keeps the rest.
  void Override(const SamplingDefaults& chosen);
};

class Sampler {
 public:
  Sampler(const SamplingSettings& settings, uint64_t seed) : settings_(settings), seed_(seed) {}

  // Picks the token that follows `history`, given its finite logits. The random number comes
  // from the seed and the history's length.
  int32_t Sample(absl::Span<const float> logits, absl::Span<const int32_t> history);

  // What makes a device pick the same tokens after `history`, if these settings let it.
  std::optional<Draw> DrawAfter(absl::Span<const int32_t> history) const;

 private:
  struct Candidate {
    int32_t token;
    float logit;
    float weight;  // In proportion to its probability; the likeliest has 1.
  };

  static constexpr float kBelowAll = -std::numeric_limits<float>::infinity();

  static bool IsLikelier(const Candidate& a, const Candidate& b);

  // A model's file may give a temperature that is not a number.
  bool is_greedy() const { return !(settings_.temperature > 0); }
  float penalty() const { return settings_.repeat_penalty > 0 ? settings_.repeat_penalty : 1; }

  absl::Span<const float> Penalize(absl::Span<const float> logits,
                                   absl::Span<const int32_t> history);
  void SelectLikeliest(absl::Span<const float> logits, size_t count, float threshold = kBelowAll);
  void SelectNucleus(absl::Span<const float> logits);
  double Weigh(float temperature);
  // The candidates weigh `held`, of the `total` that top-p is a share of.
  void KeepNucleus(double held, double total);
  // A random number, from 0 to just under 1.
  double ShareAt(uint32_t position, uint32_t guess) const;
  std::optional<int32_t> GuessInNucleus(absl::Span<const float> logits, uint32_t position);
  int32_t PickAmongAll(absl::Span<const float> logits, float highest, double share);
  int32_t Pick(double share);

  SamplingSettings settings_;
  uint64_t seed_;
  std::vector<float> penalized_;
  std::vector<Candidate> candidates_;
};

}  // namespace llmc
