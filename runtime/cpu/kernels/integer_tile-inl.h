// The register tiles of integer dot products between unsigned weight codes and signed activations.
//
// Most instruction sets add four byte products straight into 32 bits. AVX2 can only add two, into
// 16 bits, and widening costs as much as multiplying. So there sums stay in 16 bits for a whole
// group, and the activations are quantized such that they cannot overflow.
#if defined(LLMC_RUNTIME_CPU_KERNELS_INTEGER_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_INTEGER_TILE_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_INTEGER_TILE_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_INTEGER_TILE_INL_H
#endif

#include <cstring>

#include "runtime/cpu/kernels/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr bool kNarrowSums = HWY_TARGET == HWY_AVX2;
inline constexpr int kIntegerTileTokens = 8 / kPanelVectors;

// A stride's share of the activations of the tile that comes next.
template <int kTokens, class Slab>
HWY_INLINE void PrefetchNextTile(const Slab* slabs, int64_t stride) {
  constexpr int kBytes = kTokens * sizeof(Slab) / kSlabStrides;
  PrefetchBytes<kBytes>(reinterpret_cast<const uint8_t*>(slabs + kTokens) + stride * kBytes);
}

template <class D>
HWY_INLINE hn::Vec<D> BroadcastWord(D d, const void* bytes) {
  int32_t word;
  std::memcpy(&word, bytes, sizeof(word));
  return hn::BitCast(d, hn::Set(kI32, word));
}

// A sum of products: in 32 bits, or as two 16-bit halves that Widen adds.
using Sum = std::conditional_t<kNarrowSums, I16, I32>;
inline constexpr hn::DFromV<Sum> kSum;

HWY_INLINE I32 Widen(I32 sum) { return sum; }
HWY_INLINE I32 Widen(I16 sum) { return hn::WidenMulPairwiseAdd(kI32, sum, hn::Set(kI16, 1)); }
HWY_INLINE I32 WidenTimes(I32 sum, I32 factor) { return sum * factor; }
HWY_INLINE I32 WidenTimes(I16 sum, I16 factors) {
  return hn::WidenMulPairwiseAdd(kI32, sum, factors);
}

// Sums kQuads quads of a stride from `first_quad`, which must fold to a constant.
template <int kQuads, int kTokens, class Codes, class Slab>
HWY_INLINE void SumQuads(const Codes& codes, const Slab* slabs, int64_t stride, int first_quad,
                         Sum (&sums)[kTokens][kPanelVectors]) {
  LLMC_UNROLL for (int i = 0; i < kQuads; ++i) {
    const int quad = first_quad + i;
    U8 weights[kPanelVectors];
    LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) weights[v] = codes.Quad(quad, v);
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      const auto values = BroadcastWord(kI8, &slabs[t].codes[stride * kStrideColumns + 4 * quad]);
#if HWY_TARGET == HWY_AVX2
      I16 pairs[kPanelVectors];
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        pairs[v] = Pinned(hn::SatWidenMulPairwiseAdd(kI16, weights[v], values));
      }
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        sums[t][v] = i == 0 ? pairs[v] : Pinned(sums[t][v] + pairs[v]);
      }
#else
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const I32 sum = i == 0 ? hn::Zero(kI32) : sums[t][v];
        sums[t][v] = Pinned(hn::SumOfMulQuadAccumulate(kI32, weights[v], values, sum));
      }
#endif
    }
  }
}

// Sums a stride of 8-bit codes on AVX2. Sixteen bits hold four of their products only if those four
// activations have small codes. Widening multiplies anyway, so it gives every four activations a
// scale of their own, and that wins back the precision.
template <int kTokens, class Codes>
HWY_INLINE void SumBytes(const Codes& codes, const FinelyScaledSlab* slabs, int64_t stride,
                         I32 (&sums)[kTokens][kPanelVectors]) {
  LLMC_UNROLL for (int quad = 0; quad < kStrideQuads; quad += 2) {
    U8 weights[2][kPanelVectors];
    LLMC_UNROLL for (int i = 0; i < 2; ++i) {
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        weights[i][v] = codes.Quad(quad + i, v);
      }
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      I16 fours[kPanelVectors];
      LLMC_UNROLL for (int i = 0; i < 2; ++i) {
        const auto values =
            BroadcastWord(kI8, &slabs[t].codes[stride * kStrideColumns + 4 * (quad + i)]);
        LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const I16 pairs = hn::SatWidenMulPairwiseAdd(kI16, weights[i][v], values);
          fours[v] = Pinned(i == 0 ? pairs : fours[v] + pairs);
        }
      }
      const I16 factors = BroadcastWord(kI16, &slabs[t].multipliers[stride * kStrideQuads + quad]);
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const I32 wide = WidenTimes(fours[v], factors);
        sums[t][v] = Pinned(quad == 0 ? wide : sums[t][v] + wide);
      }
    }
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
