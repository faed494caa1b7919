// Flash attention. The queries of a run that share a cache head go through its pages together.
#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/cpu/head_cache.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"

namespace llmc::cpu {
namespace {

// Each split has a cost of its own, so there are few until the pages are many.
int SplitsFor(int pages) { return pages < 4 ? 1 : std::clamp(pages / 8, 2, kMaxSplits); }

// Consecutive heads of consecutive tokens, which all read the same pages.
struct QueryBlock {
  int first_token;
  int tokens;
  int first_head;
  int cache_heads;
  int heads;  // For each cache head.

  int cache_head_queries() const { return tokens * heads; }
  int size() const { return cache_heads * cache_head_queries(); }

  // Calls visit(query in the block, token, head). Those of a cache head are together.
  void ForEach(const auto& visit) const {
    int query = 0;
    for (int first = first_head; first < first_head + cache_heads * heads; first += heads) {
      for (int token = first_token; token < first_token + tokens; ++token) {
        for (int head = first; head < first + heads; ++head) visit(query++, token, head);
      }
    }
  }
};

struct BlockResult {
  alignas(64) float outputs[kMaxQueries * kMaxHeadSize];  // Not yet normalized.
  SoftmaxState states[kMaxQueries];
};

class Attention {
 public:
  Attention(const AttentionTask& task, const Invocation& invocation)
      : task_(task),
        shape_(*task.shape),
        invocation_(invocation),
        step_(invocation.step),
        group_(shape_.heads / shape_.kv_heads),
        block_heads_(std::min(group_, kMaxQueries)) {
    const int block_tokens = kMaxQueries / block_heads_;
    int most_tokens = 1;
    for (int token = 0; token < invocation.rows;) {
      const int end = std::min(token + block_tokens, step_.run_ends[token]);
      most_tokens = std::max(most_tokens, end - token);
      token_starts_[++token_blocks_] = token = end;
    }
    if (invocation.rows <= kMaxSplitTokens) {
      const int last = *std::max_element(step_.positions, step_.positions + invocation.rows);
      splits_ = SplitsFor(last / kPageTokens + 1);
    }
    // A page holds its heads side by side, so a block of several reads longer runs of memory.
    const int spare = shape_.kv_heads * token_blocks_ * splits_ / (2 * invocation.pool.threads());
    block_cache_heads_ =
        std::clamp(std::min(block_tokens / most_tokens, spare), 1, shape_.kv_heads);
  }

  void Run() const {
    const int blocks = head_blocks() * token_blocks_;
    invocation_.pool.ParallelFor(blocks * splits_, [&](int item, int /*thread*/) {
      RunSplit(BlockAt(item / splits_), item % splits_);
    });
    if (splits_ == 1) return;
    invocation_.pool.ParallelFor(invocation_.rows, [&](int token, int /*thread*/) {
      for (int head = 0; head < shape_.heads; ++head) MergeSplits(token, head);
    });
  }

 private:
  int head_blocks() const {
    return CeilDiv(shape_.kv_heads, block_cache_heads_) * CeilDiv(group_, block_heads_);
  }

  // Blocks run over tokens, then cache heads, then the parts of a very large group. So a thread
  // starts on the tokens that it had in the matmul before.
  QueryBlock BlockAt(int index) const {
    const int token_block = index / head_blocks();
    const int head_block = index % head_blocks();
    const int parts = CeilDiv(group_, block_heads_);
    const int first_in_group = head_block % parts * block_heads_;
    const int first_cache_head = head_block / parts * block_cache_heads_;
    return {token_starts_[token_block], token_starts_[token_block + 1] - token_starts_[token_block],
            first_cache_head * group_ + first_in_group,
            std::min(block_cache_heads_, shape_.kv_heads - first_cache_head),
            std::min(block_heads_, group_ - first_in_group)};
  }

  float* HeadOf(int operand, int token, int head) const {
    return invocation_.Operand<float>(operand) + (token * shape_.heads + head) * shape_.head_size;
  }

  float* PartialOf(int token, int head, int split) const {
    return static_cast<float*>(invocation_.operands.back()) +
           ((split * invocation_.rows + token) * shape_.heads + head) *
               PartialFloats(shape_.head_size);
  }

  void RunSplit(const QueryBlock& block, int split) const {
    const int size = shape_.head_size;
    BlockResult result;
    Attend(block, split, result);
    block.ForEach([&](int query, int token, int head) {
      const float* output = result.outputs + query * size;
      const SoftmaxState& state = result.states[query];
      if (splits_ == 1) {
        kernels_.scale(output, 1 / state.sum, size, HeadOf(task_.output, token, head));
      } else {
        float* tail = std::copy_n(output, size, PartialOf(token, head, split));
        tail[0] = state.max;
        tail[1] = state.sum;
      }
    });
  }

  void Attend(const QueryBlock& block, int split, BlockResult& result) const {
    const int size = shape_.head_size;
    const int last_token = block.first_token + block.tokens - 1;
    const HeadCache keys(invocation_.Operand<uint16_t>(task_.keys), shape_, block.first_head, step_,
                         last_token);
    const HeadCache values(invocation_.Operand<uint16_t>(task_.values), shape_, block.first_head,
                           step_, last_token);
    const int first_page = keys.pages() * split / splits_;
    const int end_page = keys.pages() * (split + 1) / splits_;

    alignas(64) float queries[kMaxQueries * kMaxHeadSize];
    int visible[kMaxQueries];  // From the start of the current page.
    block.ForEach([&](int query, int token, int head) {
      kernels_.scale(HeadOf(task_.queries, token, head), task_.scale, size, queries + query * size);
      visible[query] = step_.positions[token] + 1 - first_page * kPageTokens;
    });
    std::fill_n(result.outputs, block.size() * size, 0.0F);

    PageScores scores[kMaxQueries];
    const int count = block.cache_head_queries();
    for (int page = first_page; page < end_page; ++page) {
      for (int head = 0; head < block.cache_heads; ++head) {
        // Each product prefetches what the next one reads.
        HeadPage own_keys = keys.Page(page, head);
        HeadPage own_values = values.Page(page, head);
        own_keys.upcoming = own_values.values;
        own_values.upcoming = head + 1 < block.cache_heads
                                  ? keys.Page(page, head + 1).values
                                  : keys.Page(std::min(page + 1, keys.pages() - 1)).values;
        const int first = head * count;
        float* outputs = result.outputs + first * size;
        kernels_.score(queries + first * size, count, own_keys, scores);
        kernels_.weigh(scores, visible, count, size, result.states + first, outputs);
        kernels_.mix(scores, count, own_values, outputs);
      }
      for (int query = 0; query < count; ++query) visible[query] -= kPageTokens;
    }
  }

  void MergeSplits(int token, int head) const {
    const int size = shape_.head_size;
    float max = SoftmaxState().max;
    for (int split = 0; split < splits_; ++split) {
      max = std::max(max, PartialOf(token, head, split)[size]);
    }
    float* output = HeadOf(task_.output, token, head);
    std::fill_n(output, size, 0.0F);
    float sum = 0;
    for (int split = 0; split < splits_; ++split) {
      const float* partial = PartialOf(token, head, split);
      const float correction = std::exp(partial[size] - max);
      sum += correction * partial[size + 1];
      kernels_.add_scaled(partial, correction, size, output);
    }
    kernels_.scale(output, 1 / sum, size, output);
  }

  const AttentionTask& task_;
  const Heads& shape_;
  const Invocation& invocation_;
  const Step& step_;
  const AttentionKernels& kernels_ = GetAttentionKernels();
  int group_;  // The query heads of a cache head.
  int block_heads_;
  int block_cache_heads_ = 1;
  int splits_ = 1;
  int token_blocks_ = 0;
  std::array<int16_t, kMaxStepTokens + 1> token_starts_{};
};

}  // namespace

void RunAttention(const AttentionTask& task, const Invocation& invocation) {
  Attention(task, invocation).Run();
}

}  // namespace llmc::cpu
