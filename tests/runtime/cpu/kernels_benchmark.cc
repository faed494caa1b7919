// Times the CPU's microkernels on one thread. "ops" counts a multiply-add as two.
#include <vector>

#include "base/float16.h"
#include "benchmark/benchmark.h"
#include "runtime/cpu/forms.h"
#include "runtime/cpu/kernels/attention.h"
#include "tests/runtime/cpu/packed_matrix.h"
#include "tests/support/random_weights.h"

namespace llmc::cpu {
namespace {

constexpr int kDepth = 2048;

std::vector<float> RandomValues(int count) {
  return Decode(RandomTensor(kF32Form, 1, count, /*spread=*/1, /*seed=*/1));
}

void ReportOps(benchmark::State& state, double multiply_adds) {
  state.counters["ops"] = {2 * multiply_adds, benchmark::Counter::kIsIterationInvariantRate};
}

void EveryForm(benchmark::Benchmark* benchmark) {
  benchmark->ArgNames({"form", "tokens"});
  for (const int tokens : {1, 8, 512}) {
    for (int form = 0; form < kForms.size(); ++form) benchmark->Args({form, tokens});
  }
}

// The weights fit in the last-level cache, so one token shows the kernel's limit, not memory's.
void Matmul(benchmark::State& state) {
  constexpr int kRows = 512;
  const WeightForm& form = kForms[state.range(0)];
  const int tokens = state.range(1);
  PackedMatrix matrix(RandomTensor(form, kRows, kDepth, /*spread=*/0.02F, /*seed=*/2));
  matrix.SetActivations(RandomValues(tokens * kDepth));
  while (state.KeepRunning()) matrix.Multiply();
  state.SetLabel(FormName(form));
  state.SetBytesProcessed(state.iterations() * matrix.bytes());
  ReportOps(state, static_cast<double>(tokens) * kRows * kDepth);
}
BENCHMARK(Matmul)->Apply(EveryForm);

void Quantize(benchmark::State& state) {
  const WeightForm& form = kForms[state.range(0)];
  PackedMatrix matrix(RandomTensor(form, kPanelRows, kDepth, /*spread=*/0.02F, /*seed=*/2));
  const std::vector<float> row = RandomValues(kDepth);
  while (state.KeepRunning()) matrix.SetActivations(row);
  state.SetLabel(FormName(form));
  state.SetItemsProcessed(state.iterations() * kDepth);
}
BENCHMARK(Quantize)->ArgName("form")->DenseRange(0, kForms.size() - 1);

void AttendToPage(benchmark::State& state) {
  const int count = state.range(0);
  const int head_size = state.range(1);
  const std::vector<float> queries = RandomValues(count * head_size);
  hwy::AlignedVector<uint16_t> cache;
  for (const float value : RandomValues(kPageTokens * head_size)) {
    cache.push_back(FloatToF16(value));
  }
  const HeadPage page{cache.data(), head_size, kPageTokens};
  const std::vector<int> visible(count, kPageTokens);
  std::vector<PageScores> scores(count);
  std::vector<SoftmaxState> states(count);
  hwy::AlignedVector<float> outputs(queries.size());
  const AttentionKernels& kernels = GetAttentionKernels();
  while (state.KeepRunning()) {
    kernels.score(queries.data(), count, page, scores.data());
    kernels.weigh(scores.data(), visible.data(), count, head_size, states.data(), outputs.data());
    kernels.mix(scores.data(), count, page, outputs.data());
  }
  ReportOps(state, 2.0 * count * kPageTokens * head_size);
}
BENCHMARK(AttendToPage)
    ->ArgNames({"queries", "head"})
    ->ArgsProduct({{1, 3, 4, 8, 12, 16, 24, 48, kMaxQueries}, {64, 128}});

}  // namespace
}  // namespace llmc::cpu
