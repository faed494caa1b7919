#include "runtime/text/sampler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace llmc {
namespace {

constexpr SamplingSettings kPlain = {.top_k = 0, .top_p = 1, .min_p = 0, .temperature = 1};

std::vector<int32_t> Continue(Sampler sampler, const std::vector<float>& logits, int count) {
  std::vector<int32_t> tokens;
  while (tokens.size() < count) tokens.push_back(sampler.Sample(logits, tokens));
  return tokens;
}

// Expects these shares of the draws from tokens whose probabilities are 0.1, 0.4, 0.2 and 0.3.
void ExpectShares(const SamplingDefaults& changes, const std::vector<double>& weights) {
  constexpr int kDraws = 20'000;
  SamplingSettings settings = kPlain;
  settings.Override(changes);
  const Sampler sampler(settings, 1);
  const std::vector<float> logits = {std::log(1.F), std::log(4.F), std::log(2.F), std::log(3.F)};
  std::vector<int> counts(logits.size());
  for (const int32_t token : Continue(sampler, logits, kDraws)) ++counts[token];
  const double total = std::reduce(weights.begin(), weights.end());
  for (size_t token = 0; token < counts.size(); ++token) {
    const double share = weights[token] / total;
    const double deviation = std::sqrt(kDraws * share * (1 - share));
    EXPECT_NEAR(counts[token], kDraws * share, 4 * deviation) << "token " << token;
  }
}

TEST(SamplerTest, DrawsInProportionToProbability) { ExpectShares({}, {1, 4, 2, 3}); }

TEST(SamplerTest, TemperatureIsAPowerOfProbability) {
  ExpectShares({.temperature = 0.5F}, {1, 16, 4, 9});
  ExpectShares({.temperature = 1e-30F}, {0, 1, 0, 0});
}

TEST(SamplerTest, TopKKeepsTheLikeliest) {
  ExpectShares({.top_k = 2}, {0, 4, 0, 3});
  ExpectShares({.top_k = 100}, {1, 4, 2, 3});
}

TEST(SamplerTest, TopPKeepsTheTokenThatCrossesIt) {
  ExpectShares({.top_p = 0.75F}, {0, 4, 2, 3});
  ExpectShares({.top_p = 0}, {0, 1, 0, 0});
  // Half of all guesses miss this nucleus.
  ExpectShares({.temperature = 1000, .top_p = 0.5F}, {0, 1, 0, 1});
}

TEST(SamplerTest, MinPIsRelativeToTheLikeliest) {
  ExpectShares({.min_p = 0.6F}, {0, 4, 0, 3});
  ExpectShares({.min_p = 1}, {0, 1, 0, 0});
}

TEST(SamplerTest, TopPSeesWhatTopKLeftAndNoTemperature) {
  // Of the three that are left, two hold 7/9, which is more than 0.75.
  ExpectShares({.top_k = 3, .top_p = 0.75F}, {0, 4, 0, 3});
  // After the temperature, two would hold 25/30.
  ExpectShares({.temperature = 0.5F, .top_p = 0.75F}, {0, 16, 4, 9});
}

TEST(SamplerTest, GreedyTakesTheFirstOfTheHighest) {
  std::vector<float> logits(1001, -5);
  Sampler sampler({.temperature = 0}, 0);
  EXPECT_EQ(sampler.Sample(logits, {}), 0);
  logits[1000] = -1;
  EXPECT_EQ(sampler.Sample(logits, {}), 1000);
  logits[77] = -1;
  EXPECT_EQ(sampler.Sample(logits, {}), 77);
}

TEST(SamplerTest, TopKFindsExactlyTheHighestOfALargeVocabulary) {
  std::vector<float> logits(5003);
  std::iota(logits.begin(), logits.end(), 0.F);
  std::ranges::shuffle(logits, std::mt19937());
  const Sampler sampler({.top_k = 5, .top_p = 1, .min_p = 0, .temperature = 1000}, 0);
  std::set<float> drawn;
  for (const int32_t token : Continue(sampler, logits, 200)) drawn.insert(logits[token]);
  EXPECT_THAT(drawn, testing::ElementsAre(4998, 4999, 5000, 5001, 5002));
}

TEST(SamplerTest, DrawsFromEveryPartOfALargeVocabulary) {
  constexpr int kDraws = 10'000;
  std::vector<float> logits(1001, -200);
  const std::map<int32_t, double> shares = {{0, 0.1}, {255, 0.2}, {256, 0.3}, {1000, 0.4}};
  for (const auto& [token, share] : shares) logits[token] = std::log(share);
  const std::vector<int32_t> drawn = Continue({kPlain, 0}, logits, kDraws);
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), shares.size());
  for (const auto& [token, share] : shares) {
    EXPECT_NEAR(std::ranges::count(drawn, token), kDraws * share,
                4 * std::sqrt(kDraws * share * (1 - share)));
  }
}

TEST(SamplerTest, TopPReachesIntoALongLightTail) {
  // The tail holds 1000 / 2000 of the weight, so 0.55 needs about 100 of it: the first, as they
  // tie.
  std::vector<float> logits(1001, 0);
  logits[1000] = std::log(1000.F);
  const Sampler sampler({.top_k = 0, .top_p = 0.55025F, .min_p = 0, .temperature = 1000}, 0);
  const std::vector<int32_t> drawn = Continue(sampler, logits, 3000);
  std::set<int32_t> expected = {1000};
  for (int32_t token = 0; token <= 100; ++token) expected.insert(token);
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()), expected);
}

TEST(SamplerTest, TakesHugeLogitsWithNoTopK) {
  const std::vector<float> logits = {-3e38F, 3e38F, 1e38F};
  EXPECT_EQ(Sampler({.top_k = 0}, 0).Sample(logits, {}), 1);
  EXPECT_EQ(Sampler(kPlain, 0).Sample(logits, {}), 1);
}

TEST(SamplerTest, ThePenaltyAppliesOnceToEachRecentToken) {
  Sampler sampler({.repeat_penalty = 2, .temperature = 0}, 0);
  EXPECT_EQ(sampler.Sample({3, 2, 0}, {0}), 1);
  EXPECT_EQ(sampler.Sample({-2, -3, -9}, {0}), 1);
  EXPECT_EQ(sampler.Sample({5, 2, 0}, {0, 0, 0}), 0);
  std::vector<int32_t> history(kPenaltyWindow + 1, 2);
  history[0] = 0;
  EXPECT_EQ(sampler.Sample({3, 2, 0}, history), 0);
}

TEST(SamplerTest, TheSeedDecidesTheDraws) {
  const auto draws = [](uint64_t seed) {
    return Continue({{}, seed}, std::vector<float>(100), 20);
  };
  EXPECT_EQ(draws(1), draws(1));
  EXPECT_NE(draws(1), draws(2));
  EXPECT_NE(draws(1), draws(1 + (uint64_t{1} << 32)));
}

TEST(SamplerTest, OffersADeviceOnlyWhatItServesExactly) {
  EXPECT_TRUE(Sampler({}, 0).DrawAfter({}));
  EXPECT_TRUE(Sampler({.top_k = kMaxCandidates}, 0).DrawAfter({}));
  EXPECT_TRUE(Sampler({.top_k = 0, .temperature = 0}, 0).DrawAfter({}));
  EXPECT_FALSE(Sampler({.repeat_penalty = 1e38F}, 0).DrawAfter({}));
  EXPECT_FALSE(Sampler({.top_k = 0}, 0).DrawAfter({}));
  EXPECT_FALSE(Sampler({.top_k = kMaxCandidates + 1}, 0).DrawAfter({}));
}

}  // namespace
}  // namespace llmc
