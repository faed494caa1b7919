#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "absl/types/span.h"
#include "runtime/plan/model_info.h"

namespace llmc {

// They apply in this order, which is llama.cpp's, as are the defaults.
struct SamplingSettings {
  float repeat_penalty = 1.0F;  // For the last Sampler::kPenaltyWindow tokens.
  int top_k = 40;               // 0 keeps every token.
  float top_p = 0.95F;
  float min_p = 0.05F;
  float temperature = 0.8F;  // 0 takes the likeliest token.

  // Takes those settings that `chosen` has, and keeps the rest.
  void Override(const SamplingDefaults& chosen);
};

class Sampler {
 public:
  static constexpr int kPenaltyWindow = 64;

  Sampler(const SamplingSettings& settings, uint64_t seed) : settings_(settings), random_(seed) {}

  // Picks the token that follows `history`, given its finite logits.
  int32_t Sample(absl::Span<const float> logits, absl::Span<const int32_t> history);

 private:
  struct Candidate {
    int32_t token;
    float logit;
    float weight;  // In proportion to its probability; the likeliest has 1.
  };

  static bool IsLikelier(const Candidate& a, const Candidate& b);

  absl::Span<const float> Penalize(absl::Span<const float> logits,
                                   absl::Span<const int32_t> history);
  void SelectLikeliest(absl::Span<const float> logits, size_t count);
  double Weigh(float temperature);
  void KeepNucleus();
  int32_t Draw();

  SamplingSettings settings_;
  std::mt19937_64 random_;
  std::vector<float> penalized_;
  std::vector<Candidate> candidates_;
};

}  // namespace llmc
