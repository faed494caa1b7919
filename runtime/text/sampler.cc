#include "runtime/text/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "runtime/cpu/kernels/reductions.h"

namespace llmc {
namespace {

constexpr size_t kBlock = 32;

// Has a fixed length and no branch, so that it compiles to a few vector comparisons.
bool BlockExceeds(const float* block, float threshold) {
  int exceeding = 0;
  for (size_t i = 0; i < kBlock; ++i) exceeding += block[i] > threshold ? 1 : 0;
  return exceeding > 0;
}

absl::Span<const int32_t> Recent(absl::Span<const int32_t> history) {
  return history.last(std::min<size_t>(history.size(), kPenaltyWindow));
}

}  // namespace

void SamplingSettings::Override(const SamplingDefaults& chosen) {
  repeat_penalty = chosen.repeat_penalty.value_or(repeat_penalty);
  top_k = chosen.top_k.value_or(top_k);
  top_p = chosen.top_p.value_or(top_p);
  min_p = chosen.min_p.value_or(min_p);
  temperature = chosen.temperature.value_or(temperature);
}

int32_t Sampler::Sample(absl::Span<const float> logits, absl::Span<const int32_t> history) {
  logits = Penalize(logits, history);
  if (is_greedy()) {
    SelectLikeliest(logits, 1);
    return candidates_.front().token;
  }
  const uint32_t position = history.size();
  if (settings_.top_k > 0) {
    SelectLikeliest(logits, settings_.top_k);
    const double total = Weigh(1);
    KeepNucleus(total, total);
  } else {
    if (settings_.min_p <= 0) {
      if (const auto token = GuessInNucleus(logits, position)) return *token;
    }
    SelectNucleus(logits);
  }
  return Pick(ShareAt(position, /*guess=*/0));
}

std::optional<Draw> Sampler::DrawAfter(absl::Span<const int32_t> history) const {
  using Limits = std::numeric_limits<float>;
  const int top_k = is_greedy() ? 1 : settings_.top_k;
  if (top_k < 1 || top_k > kMaxCandidates) return std::nullopt;
  // A GPU may take a subnormal factor for 0.
  if (!std::isnormal(penalty()) || !std::isnormal(1 / penalty())) return std::nullopt;
  const float min_p = std::min(settings_.min_p, 1.0F);
  Draw draw = {.positive_penalty = 1 / penalty(),
               .negative_penalty = penalty(),
               .top_k = top_k,
               .top_p = settings_.top_p < 1 ? settings_.top_p : 2,  // Whatever the rounding.
               .widest_gap = min_p > 0 ? std::abs(std::log(min_p)) : Limits::infinity(),
               .sharpness = std::clamp(std::numbers::log2e_v<float> / settings_.temperature,
                                       Limits::min(), Limits::max()),
               .seed = {static_cast<uint32_t>(seed_), static_cast<uint32_t>(seed_ >> 32)}};
  std::ranges::fill(draw.recent, -1);
  size_t position = history.size() - Recent(history).size();
  for (const int32_t token : Recent(history)) draw.recent[position++ % kPenaltyWindow] = token;
  return draw;
}

bool Sampler::IsLikelier(const Candidate& a, const Candidate& b) {
  return a.logit != b.logit ? a.logit > b.logit : a.token < b.token;
}

absl::Span<const float> Sampler::Penalize(absl::Span<const float> logits,
                                          absl::Span<const int32_t> history) {
  if (penalty() == 1) return logits;
  penalized_.assign(logits.begin(), logits.end());
  for (const int32_t token : Recent(history)) {
    // A GPU rounds a product as the host does, but not a quotient.
    const float logit = logits[token] * (logits[token] > 0 ? 1 / penalty() : penalty());
    penalized_[token] = std::clamp(logit, -kMaxPenalizedLogit, kMaxPenalizedLogit);
  }
  return penalized_;
}

// One pass collects the logits above a threshold, which rises whenever there are too many. Soon
// nearly every block is skipped whole.
void Sampler::SelectLikeliest(absl::Span<const float> logits, size_t count, float threshold) {
  const auto trim = [&] {
    if (candidates_.size() <= count) return;
    std::ranges::nth_element(
        candidates_, candidates_.begin() + (count - 1),
        [](const Candidate& a, const Candidate& b) { return IsLikelier(a, b); });
    candidates_.resize(count);
    threshold = candidates_.back().logit;
  };
  candidates_.clear();
  for (size_t start = 0; start < logits.size(); start += kBlock) {
    const size_t end = std::min(start + kBlock, logits.size());
    if (end - start == kBlock && !BlockExceeds(&logits[start], threshold)) continue;
    for (size_t i = start; i < end; ++i) {
      if (logits[i] > threshold) candidates_.push_back({static_cast<int32_t>(i), logits[i], 0});
    }
    if (candidates_.size() >= 2 * count) trim();
  }
  trim();
}

// Returns the sum of the weights.
double Sampler::Weigh(float temperature) {
  const float highest = std::ranges::max(candidates_, {}, &Candidate::logit).logit;
  double total = 0;
  for (Candidate& candidate : candidates_) {
    candidate.weight = std::exp((candidate.logit - highest) / temperature);
    total += candidate.weight;
  }
  return total;
}

// Reaches ever further below the highest logit, until the candidates include all that top-p and
// min-p keep.
void Sampler::SelectNucleus(absl::Span<const float> logits) {
  constexpr float kWeightlessGap = 104;
  constexpr float kRoundingMargin = 0.01F;
  const float widest = std::clamp(-std::log(std::max(settings_.min_p, 0.0F)), 0.0F, kWeightlessGap);
  const float highest = cpu::Highest(logits);
  const bool has_top_p = settings_.top_p < 1;
  const double total = has_top_p ? cpu::SumOfWeights(logits, highest, 1) : 0;
  for (float gap = has_top_p ? 4 : widest;; gap *= 1.25F) {
    const float lowest = highest - std::min(gap, widest) - kRoundingMargin;
    SelectLikeliest(logits, logits.size(), std::nextafter(lowest, kBelowAll));
    const double held = Weigh(1);
    if (gap >= widest || held >= settings_.top_p * total) {
      return KeepNucleus(held, std::max(held, total));
    }
  }
}

// Applies top-p and min-p. Each keeps some of the likeliest, so their order does not matter.
void Sampler::KeepNucleus(double held, double total) {
  // Tokens this light cannot add up to the tail that top-p drops, so they need not be sorted.
  const double negligible = (held - settings_.top_p * total) / candidates_.size();
  const double lightest = std::min(1.0, std::max<double>(settings_.min_p, negligible));
  std::erase_if(candidates_, [&](const Candidate& c) { return c.weight < lightest; });
  const bool keeps_all = settings_.top_p >= 1;
  // A device draws from its candidates in this order too.
  if (!keeps_all || candidates_.size() <= kMaxCandidates)
    std::ranges::sort(candidates_, IsLikelier);
  if (keeps_all) return;

  const float enough = settings_.top_p * static_cast<float>(total);
  size_t kept = 1;
  for (double sum = candidates_[0].weight; kept < candidates_.size() && sum < enough; ++kept) {
    sum += candidates_[kept].weight;
  }
  candidates_.resize(kept);
}

double Sampler::ShareAt(uint32_t position, uint32_t guess) const {
  const uint64_t seed = seed_ + guess * 0x9E3779B97F4A7C15U;
  return std::ldexp(RandomAt<uint32_t>(position, seed, seed >> 32), -kRandomBits);
}

// Draws from all the tokens, and keeps the first that top-p would have kept. That gives each the
// same chance as sorting them does, far sooner.
std::optional<int32_t> Sampler::GuessInNucleus(absl::Span<const float> logits, uint32_t position) {
  constexpr uint32_t kGuesses = 4;
  const float highest = cpu::Highest(logits);
  if (settings_.top_p >= 1) return PickAmongAll(logits, highest, ShareAt(position, /*guess=*/0));
  const float enough = settings_.top_p * cpu::SumOfWeights(logits, highest, 1);
  for (uint32_t guess = 1; guess <= kGuesses; ++guess) {
    const int32_t token = PickAmongAll(logits, highest, ShareAt(position, guess));
    const float logit = logits[token];
    // Of equal logits, the first is the likelier.
    const float likelier =
        cpu::SumOfWeights(logits.first(token), highest, 1, std::nextafter(logit, kBelowAll)) +
        cpu::SumOfWeights(logits.subspan(token), highest, 1, logit);
    if (likelier < enough) return token;
  }
  return std::nullopt;
}

// Picks a stretch of the vocabulary by its weight, and then a token in it.
int32_t Sampler::PickAmongAll(absl::Span<const float> logits, float highest, double share) {
  constexpr size_t kStretch = 256;
  const float sharpness = std::min(1 / settings_.temperature, std::numeric_limits<float>::max());
  std::vector<double> starts = {0};
  for (size_t first = 0; first < logits.size(); first += kStretch) {
    starts.push_back(starts.back() +
                     cpu::SumOfWeights(logits.subspan(first, kStretch), highest, sharpness));
  }
  const double target = share * starts.back();
  const auto end = std::ranges::upper_bound(starts, target);
  const size_t first = (end - 1 - starts.begin()) * kStretch;
  SelectLikeliest(logits.subspan(first, kStretch), kStretch);
  return first + Pick((target - end[-1]) / (end[0] - end[-1]));
}

int32_t Sampler::Pick(double share) {
  double remaining = Weigh(settings_.temperature) * share;
  for (const Candidate& candidate : candidates_) {
    remaining -= candidate.weight;
    if (remaining < 0) return candidate.token;
  }
  return candidates_.back().token;
}

}  // namespace llmc
