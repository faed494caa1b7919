// The register tiles of integer dot products between weight codes and signed activations.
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

#include "runtime/cpu/kernels/codes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr bool kNarrowSums = HWY_TARGET == HWY_AVX2;
// Scaling a 16-bit sum is one instruction on x86, so a group's is kept that small with VNNI too.
inline constexpr bool kScalesShorts = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;
// With VNNI, two such sums can share a lane, and then one instruction scales both. The upper is one
// too low where the lower is negative: far less than rounding the activations costs it.
constexpr bool PairsGroups(const WeightForm& form) {
  return kScalesShorts && !kNarrowSums && 2 * form.group_size == kStrideColumns;
}
// The sums take half of the registers.
inline constexpr int kIntegerTileTokens = kRegisters / 2 / kBandVectors;
// Many tokens do better in tiles whose scaled sums stay in registers too.
inline constexpr int kSharedIntegerTileTokens = std::min(kIntegerTileTokens, 6);

template <class D>
HWY_INLINE hn::Vec<D> BroadcastWord(D d, const void* bytes) {
  int32_t word;
  std::memcpy(&word, bytes, sizeof(word));
  return hn::BitCast(d, hn::Set(kI32, word));
}

// A sum of products: in 32 bits, or as two 16-bit halves that Widen adds.
using Sum = std::conditional_t<kNarrowSums, I16, I32>;

HWY_INLINE I32 Widen(I32 sum) { return sum; }
HWY_INLINE I32 Widen(I16 sum) { return hn::WidenMulPairwiseAdd(kI32, sum, hn::Set(kI16, 1)); }

// Adds the products of a quad of each row with the same four activations, or starts the sums with
// them.
template <int kVectors>
HWY_INLINE void AddQuad(const U8 (&weights)[kVectors], I8 values, bool starts,
                        Sum (&sums)[kVectors]) {
#if HWY_TARGET == HWY_AVX2
  I16 pairs[kVectors];
  LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
    pairs[v] = Pinned(hn::SatWidenMulPairwiseAdd(kI16, weights[v], values));
  }
  LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
    sums[v] = starts ? pairs[v] : Pinned(sums[v] + pairs[v]);
  }
#else
  const hn::ScalableTag<std::conditional_t<HWY_ARCH_X86, uint8_t, int8_t> > codes;
  LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
    const I32 sum = starts ? hn::Zero(kI32) : sums[v];
    sums[v] = Pinned(hn::SumOfMulQuadAccumulate(kI32, hn::BitCast(codes, weights[v]), values, sum));
  }
#endif
}

// Sums kQuads quads of a stride from `first_quad`, which must fold to a constant. The sums start
// anew, or go on from what they hold.
template <int kQuads, int kTokens, int kVectors, class Codes, class Slab>
HWY_INLINE void SumQuads(const Codes& codes, const Slab* slabs, int64_t stride, int first_quad,
                         bool starts, Sum (&sums)[kTokens][kVectors]) {
  LLMC_UNROLL for (int quad = 0; quad < kQuads; ++quad) {
    const int64_t column = stride * kStrideColumns + 4 * (first_quad + quad);
    U8 weights[kVectors];
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      weights[v] = codes.Quad(stride, first_quad + quad, v);
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      AddQuad(weights, BroadcastWord(kI8, &slabs[t].codes[column]), starts && quad == 0, sums[t]);
    }
  }
}

template <int kTokens, int kVectors, class Codes, class Slab>
HWY_INLINE void SumStride(const Codes& codes, const Slab* slabs, int64_t stride,
                          Sum (&sums)[kTokens][kVectors]) {
  SumQuads<kStrideQuads>(codes, slabs, stride, 0, /*starts=*/true, sums);
}

// Sums a stride of 8-bit codes on AVX2. Sixteen bits hold four of their products only if those four
// activations have small codes. Widening multiplies anyway, so it gives every four activations a
// scale of their own, and that wins back the precision.
template <int kTokens, int kVectors, class Codes>
HWY_INLINE void SumBytes(const Codes& codes, const FinelyScaledSlab* slabs, int64_t stride,
                         I32 (&sums)[kTokens][kVectors]) {
  LLMC_UNROLL for (int quad = 0; quad < kStrideQuads; quad += 2) {
    U8 weights[2][kVectors];
    LLMC_UNROLL for (int i = 0; i < 2; ++i) {
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[i][v] = codes.Quad(stride, quad + i, v);
      }
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      I16 fours[kVectors];
      LLMC_UNROLL for (int i = 0; i < 2; ++i) {
        const auto values =
            BroadcastWord(kI8, &slabs[t].codes[stride * kStrideColumns + 4 * (quad + i)]);
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
          const I16 pairs = hn::SatWidenMulPairwiseAdd(kI16, weights[i][v], values);
          fours[v] = Pinned(i == 0 ? pairs : fours[v] + pairs);
        }
      }
      const I16 factors = BroadcastWord(kI16, &slabs[t].multipliers[stride * kStrideQuads + quad]);
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
        const I32 sum = quad == 0 ? hn::Zero(kI32) : sums[t][v];
        sums[t][v] = Pinned(AddPairProducts(sum, fours[v], factors));
      }
    }
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
