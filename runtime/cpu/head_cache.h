#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/cpu/kernels/attention.h"
#include "runtime/plan/step.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

// The keys or the values that one query head of one token sees.
class HeadCache {
 public:
  HeadCache(const uint16_t* cache, const Heads& shape, int query_head, const Step& step, int token)
      : first_(cache + query_head / (shape.heads / shape.kv_heads) * shape.head_size * kPageTokens),
        page_values_(int64_t{shape.kv_heads} * shape.head_size * kPageTokens),
        head_size_(shape.head_size),
        page_table_(step.page_table() + step.page_table_starts[token]),
        positions_(step.positions[token] + 1) {}

  int pages() const { return CeilDiv(positions_, kPageTokens); }

  // Of this cache head, or of one that follows it.
  HeadPage Page(int page, int later_heads = 0) const {
    return {first_ + page_table_[page] * page_values_ + later_heads * head_size_ * kPageTokens,
            head_size_, std::min(kPageTokens, positions_ - page * kPageTokens)};
  }

 private:
  const uint16_t* first_;
  int64_t page_values_;
  int head_size_;
  const int32_t* page_table_;
  int positions_;
};

}  // namespace llmc::cpu
