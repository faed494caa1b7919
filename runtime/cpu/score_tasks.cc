// The two products of attention as tasks of their own, for plans without flash attention.
#include <algorithm>

#include "runtime/cpu/head_cache.h"
#include "runtime/cpu/tasks.h"

namespace llmc::cpu {
namespace {

// Calls visit(the index of a head among all the rows' heads, its cache).
void ForEachHead(const Heads& shape, int cache, const Invocation& invocation, const auto& visit) {
  invocation.pool.ParallelFor(invocation.rows * shape.heads, [&](int index, int /*thread*/) {
    visit(int64_t{index}, HeadCache(invocation.Operand<uint16_t>(cache), shape, index % shape.heads,
                                    invocation.step, index / shape.heads));
  });
}

}  // namespace

void RunScores(const ScoresTask& task, const Invocation& invocation) {
  const int context = invocation.step.context;
  ForEachHead(*task.shape, task.keys, invocation, [&](int64_t index, const HeadCache& keys) {
    const float* query = invocation.Operand<float>(task.queries) + index * task.shape->head_size;
    float* const first = invocation.Operand<float>(task.output) + index * context;
    float* out = first;
    for (int page = 0; page < keys.pages(); ++page) {
      PageScores scores;
      GetAttentionKernels().score(query, 1, keys.Page(page), &scores);
      out = std::copy_n(scores.values, keys.Page(page).positions, out);
    }
    std::fill(out, first + context, 0.0F);
  });
}

void RunMix(const MixTask& task, const Invocation& invocation) {
  const int size = task.shape->head_size;
  ForEachHead(*task.shape, task.values, invocation, [&](int64_t index, const HeadCache& values) {
    const float* row = invocation.Operand<float>(task.weights) + index * invocation.step.context;
    float* out = invocation.Operand<float>(task.output) + index * size;
    std::fill_n(out, size, 0.0F);
    for (int page = 0; page < values.pages(); ++page) {
      PageScores weights{};
      std::copy_n(row + page * kPageTokens, values.Page(page).positions, weights.values);
      GetAttentionKernels().mix(&weights, 1, values.Page(page), out);
    }
  });
}

}  // namespace llmc::cpu
