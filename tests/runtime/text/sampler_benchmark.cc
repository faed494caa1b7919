#include <random>
#include <vector>

#include "benchmark/benchmark.h"
#include "runtime/text/sampler.h"

namespace llmc {
namespace {

// Several rows take turns, so that the processor cannot learn the branches of one.
void Sample(benchmark::State& state, const SamplingSettings& settings) {
  std::mt19937 random;
  std::normal_distribution<float> normal(0, 3);
  std::vector<std::vector<float>> rows(16, std::vector<float>(50'000));
  for (std::vector<float>& row : rows) {
    for (float& logit : row) logit = normal(random);
  }
  Sampler sampler(settings, 0);
  std::vector<int32_t> history;
  for ([[maybe_unused]] const auto iteration : state) {
    history.push_back(sampler.Sample(rows[history.size() % rows.size()], history));
  }
}

BENCHMARK_CAPTURE(Sample, defaults, {});
BENCHMARK_CAPTURE(Sample, greedy, {.temperature = 0});
BENCHMARK_CAPTURE(Sample, penalty, {.repeat_penalty = 1.1F});
BENCHMARK_CAPTURE(Sample, no_top_k, {.top_k = 0});
BENCHMARK_CAPTURE(Sample, top_p_alone, {.top_k = 0, .top_p = 0.9F, .min_p = 0});
BENCHMARK_CAPTURE(Sample, temperature_alone, {.top_k = 0, .top_p = 1, .min_p = 0});

}  // namespace
}  // namespace llmc
