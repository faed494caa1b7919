#include "runtime/cpu/kernels/attention.h"

#include <algorithm>
#include <limits>

#include "base/float16.h"
#include "runtime/plan/task.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/attention.cc"
#include "hwy/foreach_target.h"
// This must follow it.
#include "runtime/cpu/kernels/short_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

constexpr int kStreams = 2;
// The sums of the largest tile take three quarters of the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters / 8;
// Without VNNI, a product needs a register before it is added.
constexpr int kShortTileRows = kRegisters == 32 ? kTileRows : 4;

// Some columns of an f16 matrix, as the second factor of a matrix tile. It prefetches as many
// values as it reads, from several streams.
template <class D, int kColumns>
struct HalfColumns {
  Rows<const uint16_t> rows;
  Rows<const uint16_t> ahead;  // A row for each stream.

  HWY_INLINE void Prefetch(int64_t k) const {
    constexpr int kBytes = kDepthStep * kColumns / kStreams * sizeof(uint16_t);
    LLMC_UNROLL for (int i = 0; i < kStreams; ++i) {
      PrefetchBytes<kBytes>(ahead[i] + k * (kColumns / kStreams));
    }
  }

  HWY_INLINE hn::Vec<D> Load(int64_t k, int i, int v) const {
    const auto values = LoadF16(D(), rows[k + i] + v * hn::Lanes(D()));
    if constexpr (HWY_TARGET != HWY_SSE2 && HWY_TARGET != HWY_EMU128) return values;
    // These convert in software, which makes a large number of a key's NaN.
    return hn::Or(values, hn::VecFromMask(D(), hn::Abs(values) > hn::Set(D(), kMaxF16)));
  }

  template <class V>
  static HWY_INLINE V MulAdd(V a, V b, V sum) {
    return hn::MulAdd(a, b, sum);
  }
};

enum class Output : uint8_t { kReplace, kAdd };

// c (+)= a b, where b is [depth][columns] and `columns` is a multiple of 8.
template <Output kOutput>
HWY_INLINE void MultiplyByHalves(Rows<const float> a, int count, Rows<const uint16_t> b, int depth,
                                 int columns, const uint16_t* upcoming, Rows<float> c) {
  ForEachTile<kTileRows>(0, count, [&](int row, auto rows) HWY_ATTR {
    int column = 0;
    const auto cover = [&]<class D, size_t kVectors>(D d, hwy::SizeTag<kVectors>) HWY_ATTR {
      constexpr int kColumns = kVectors * hn::MaxLanes(D());
      for (; column + kColumns <= columns; column += kColumns) {
        const HalfColumns<D, kColumns> factor{
            {b.data + column, b.stride},
            {upcoming + column * depth / kStreams, columns * depth / kStreams}};
        constexpr int kRows = decltype(rows)::value;
        constexpr int kChains = kRows * kVectors <= 2 ? 4 : kRows * kVectors <= 6 ? 2 : 1;
        MatrixTile<kRows, kVectors, hn::Vec<D>, kChains> tile;
        for (int64_t k = 0; k < depth; k += kDepthStep) {
          factor.Prefetch(k);
          tile.AddStep({a[row], a.stride}, factor, k);
        }
        LLMC_UNROLL for (int i = 0; i < kRows; ++i) {
          LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
            float* out = c[row + i] + column + v * hn::Lanes(d);
            hn::StoreU(
                kOutput == Output::kAdd ? tile.Sum(i, v) + hn::LoadU(d, out) : tile.Sum(i, v), d,
                out);
          }
        }
      }
    };
    cover(kF32, hwy::SizeTag<kTileVectors>());
    if constexpr (kTileVectors > 2) cover(kF32, hwy::SizeTag<2>());
    if constexpr (kLanes >= 8) cover(kHeadF32, hwy::SizeTag<1>());
  });
}

// The same for many rows, which repay converting b. Each row of a has `row_size` values, and zeros
// past `depth`.
template <Output kOutput>
HWY_INLINE void MultiplyInShorts(const float* a, int row_size, int count, Rows<const uint16_t> b,
                                 int depth, int columns, const uint16_t* upcoming, Rows<float> c) {
  const ShortRows<kMaxQueries, kMaxHeadSize> rows({a, row_size}, count, row_size);
  ForEachTile<kTileVectors>(0, CeilDiv(columns, kLanes), [&](int vector, auto vectors) HWY_ATTR {
    constexpr int kVectors = decltype(vectors)::value;
    const int column = vector * kLanes;
    const ShortColumns<kVectors, kMaxHeadSize> factor({b.data + column, b.stride}, depth,
                                                      upcoming + column * depth);
    ForEachTile<kShortTileRows>(0, count, [&](int row, auto size) HWY_ATTR {
      constexpr int kRows = decltype(size)::value;
      MatrixTile<kRows, kVectors, I32> tile;
      for (int64_t k = 0; 2 * k < depth; k += kDepthStep) tile.AddStep(rows.From(row), factor, k);
      LLMC_UNROLL for (int i = 0; i < kRows; ++i) {
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
          float* out = c[row + i] + column + v * kLanes;
          const F32 sum = factor.Unscaled(tile.Sum(i, v), v);
          const F32 scale = rows.Scale(row + i);
          hn::StoreU(
              kOutput == Output::kAdd ? hn::MulAdd(sum, scale, hn::LoadU(kF32, out)) : sum * scale,
              kF32, out);
        }
      }
    });
  });
}

bool TakesShorts(int count, const HeadPage& page) {
  constexpr int kLeastQueries = 16;
  return count >= kLeastQueries && page.head_size % (2 * kLanes) == 0;
}

void Score(const float* queries, int count, const HeadPage& keys, PageScores* scores) {
  const Rows<const uint16_t> b{keys.values, kPageTokens};
  const Rows<float> c{scores->values, kPageTokens};
  if constexpr (kShortsAreFaster) {
    if (TakesShorts(count, keys)) {
      return MultiplyInShorts<Output::kReplace>(queries, keys.head_size, count, b, keys.head_size,
                                                keys.positions, keys.upcoming, c);
    }
  }
  MultiplyByHalves<Output::kReplace>({queries, keys.head_size}, count, b, keys.head_size,
                                     RoundUp(keys.positions, 2 * kLanes), keys.upcoming, c);
}

void Mix(const PageScores* weights, int count, const HeadPage& values, float* outputs) {
  const Rows<const uint16_t> b{values.values, values.head_size};
  const Rows<float> c{outputs, values.head_size};
  if constexpr (kShortsAreFaster) {
    if (TakesShorts(count, values)) {
      return MultiplyInShorts<Output::kAdd>(weights->values, kPageTokens, count, b,
                                            values.positions, values.head_size, values.upcoming, c);
    }
  }
  MultiplyByHalves<Output::kAdd>({weights->values, kPageTokens}, count, b,
                                 RoundUp(values.positions, kDepthStep), values.head_size,
                                 values.upcoming, c);
}

void Scale(const float* in, float factor, int head_size, float* out) {
  for (int i = 0; i < head_size; i += kHeadLanes) {
    hn::StoreU(hn::LoadU(kHeadF32, in + i) * hn::Set(kHeadF32, factor), kHeadF32, out + i);
  }
}

void AddScaled(const float* in, float factor, int head_size, float* out) {
  for (int i = 0; i < head_size; i += kHeadLanes) {
    hn::StoreU(hn::MulAdd(hn::LoadU(kHeadF32, in + i), hn::Set(kHeadF32, factor),
                          hn::LoadU(kHeadF32, out + i)),
               kHeadF32, out + i);
  }
}

HWY_INLINE void Hide(int visible, float* scores) {
  const F32 hidden = hn::Set(kF32, -std::numeric_limits<float>::infinity());
  LLMC_UNROLL for (int i = 0; i < kPageTokens; i += kLanes) {
    const auto is_visible = hn::RebindMask(kF32, hn::Iota(kI32, i) < hn::Set(kI32, visible));
    hn::Store(hn::IfThenElse(is_visible, hn::Load(kF32, scores + i), hidden), kF32, scores + i);
  }
}

HWY_INLINE void RaiseMax(const float* scores, int head_size, SoftmaxState& state, float* output) {
  F32 largest = hn::Load(kF32, scores);
  LLMC_UNROLL for (int i = kLanes; i < kPageTokens; i += kLanes) {
    largest = hn::Max(largest, hn::Load(kF32, scores + i));
  }
  // Weights may exceed 1 by far, which makes rescaling rare.
  constexpr float kHeadroom = 8;
  if (hn::AllFalse(kF32, largest > hn::Set(kF32, state.max + kHeadroom))) return;
  const float max = hn::ReduceMax(kF32, largest);
  if (state.sum != 0) {
    const float correction = hn::GetLane(Exp(hn::Set(kF32, state.max - max)));
    state.sum *= correction;
    Scale(output, correction, head_size, output);
  }
  state.max = max;
}

// Two passes let the processor overlap the long dependency chains of several queries.
void Weigh(PageScores* scores, const int* visible, int count, int head_size, SoftmaxState* states,
           float* outputs) {
  for (int q = 0; q < count; ++q) {
    if (visible[q] < kPageTokens) Hide(visible[q], scores[q].values);
    RaiseMax(scores[q].values, head_size, states[q], outputs + q * head_size);
  }
  for (int q = 0; q < count; ++q) {
    const F32 max = hn::Set(kF32, states[q].max);
    F32 sum = hn::Zero(kF32);
    LLMC_UNROLL for (int i = 0; i < kPageTokens; i += kLanes) {
      const F32 score = hn::Load(kF32, &scores[q].values[i]);
      // Exp would turn the NaN of an overflow into a number.
      const F32 weights = hn::Or(Exp(score - max), hn::VecFromMask(kF32, hn::IsNaN(score)));
      hn::Store(weights, kF32, &scores[q].values[i]);
      sum += weights;
    }
    states[q].sum += hn::ReduceSum(kF32, sum);
  }
}

const AttentionKernels* AllAttentionKernels() {
  static constexpr AttentionKernels kKernels{Score, Weigh, Mix, Scale, AddScaled};
  return &kKernels;
}

}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace llmc::cpu {

HWY_EXPORT(AllAttentionKernels);

const AttentionKernels& GetAttentionKernels() {
  return *HWY_DYNAMIC_DISPATCH(AllAttentionKernels)();
}

}  // namespace llmc::cpu
#endif
