// Winograd's inner product, for 4-bit codes. AMD's cores have two vector pipes that add but cannot
// multiply, and this trades a quarter of the dot products for additions:
//
//   w x + w' x'  =  (w + 128 + x') (w' + x)  -  (w + 128) w'  -  (x' + 128) x
//
// The second term belongs to a row alone and the third to a token, so each is found once. The first
// half of each stride is done this way, with columns eight apart, which keeps all four pipes busy.
#if defined(LLMC_RUNTIME_CPU_KERNELS_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_WINOGRAD_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_WINOGRAD_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_WINOGRAD_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/kernels/integer_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

constexpr bool UsesWinograd(const WeightForm& form) {
  return HWY_TARGET == HWY_AVX3_ZEN4 && form.code_bits == 4;
}

inline constexpr int kWinogradPairs = 2;  // Quad i goes with quad i + 2.
static_assert(!UsesWinograd({.code_bits = 4}) || kLanes == 8 * kWinogradPairs,
              "the paired columns are one vector");

template <WeightForm kForm>
class WinogradCodes {
 public:
  HWY_INLINE void Load(Band band, int strides) {
    const PackedCodes<kForm> packed{band};
    for (int64_t stride = 0; stride < strides; ++stride) {
      LLMC_UNROLL for (int v = 0; v < kBandVectors; ++v) {
        I32 term = hn::Zero(kI32);
        LLMC_UNROLL for (int quad = kStrideQuads - 1; quad >= 0; --quad) {
          U8 codes = packed.Quad(stride, quad, v);
          if (quad < kWinogradPairs) {
            codes |= hn::Set(kU8, 128);
            const I8 partner = hn::BitCast(kI8, quads_[stride][quad + kWinogradPairs][v]);
            term = hn::SumOfMulQuadAccumulate(kI32, codes, partner, term);
          }
          quads_[stride][quad][v] = codes;
        }
        row_terms_[stride][v] = term;
      }
    }
  }

  HWY_INLINE U8 Quad(int64_t stride, int quad, int v) const {
    return Pinned(quads_[stride][quad][v]);
  }
  HWY_INLINE I32 RowTerm(int64_t stride, int v) const { return row_terms_[stride][v]; }

 private:
  U8 quads_[kSlabStrides][kStrideQuads][kBandVectors];
  I32 row_terms_[kSlabStrides][kBandVectors];
};

template <int kTokens, WeightForm kForm, class Slab>
HWY_INLINE void SumStride(const WinogradCodes<kForm>& codes, const Slab* slabs, int64_t stride,
                          Sum (&sums)[kTokens][kBandVectors]) {
  LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
    LLMC_UNROLL for (int v = 0; v < kBandVectors; ++v) {
      sums[t][v] = hn::Set(kI32, slabs[t].token_terms[stride]) - codes.RowTerm(stride, v);
    }
  }
  // Plain quads come between the pairs, to mix the two kinds of work.
  LLMC_UNROLL for (int quad = 0; quad < kWinogradPairs; ++quad) {
    SumQuads<2>(codes, slabs, stride, 2 * kWinogradPairs + 2 * quad, /*starts=*/false, sums);
    const int partner = quad + kWinogradPairs;
    U8 own[kBandVectors];
    U8 other[kBandVectors];
    LLMC_UNROLL for (int v = 0; v < kBandVectors; ++v) {
      own[v] = codes.Quad(stride, quad, v);
      other[v] = codes.Quad(stride, partner, v);
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      const int8_t* values = &slabs[t].codes[stride * kStrideColumns];
      const U8 own_values = BroadcastWord(kU8, values + 4 * quad);
      const U8 other_values = BroadcastWord(kU8, values + 4 * partner);
      LLMC_UNROLL for (int v = 0; v < kBandVectors; ++v) {
        sums[t][v] = Pinned(hn::SumOfMulQuadAccumulate(
            kI32, Pinned(own[v] + other_values), hn::BitCast(kI8, Pinned(other[v] + own_values)),
            sums[t][v]));
      }
    }
  }
}

// Those sums fit in bytes only if no activation in them is above 112. So each block's scale gets
// the sign that makes its paired values reach less far upward, and on occasion it grows a little.
template <int kBlocks>
HWY_INLINE void FitForWinograd(const float* values, int strides,
                               float (&magnitudes)[kSlabStrides]) {
  constexpr int kBlockStrides = kSlabStrides / kBlocks;
  const auto reach = [&](int block, float sign) HWY_ATTR {
    F32 farthest = hn::Zero(kF32);
    LLMC_UNROLL for (int i = 0; i < kBlockStrides; ++i) {
      const int stride = std::min(block * kBlockStrides + i, strides - 1);
      farthest = hn::Max(farthest,
                         hn::LoadU(kF32, values + stride * kStrideColumns) * hn::Set(kF32, sign));
    }
    return farthest;
  };
  const F32 up = ReduceEach<kBlocks>([&](int block) HWY_ATTR { return reach(block, 1); }, kMax);
  const F32 down = ReduceEach<kBlocks>([&](int block) HWY_ATTR { return reach(block, -1); }, kMax);
  const hn::CappedTag<float, kSlabStrides> d;
  const auto needed = hn::ResizeBitCast(d, hn::Min(up, down) * hn::Set(kF32, 127.0F / 112));
  const auto magnitude = hn::Max(hn::LoadU(d, magnitudes), needed);
  hn::StoreU(hn::CopySign(magnitude, hn::ResizeBitCast(d, down - up)), d, magnitudes);
}

template <class Slab>
HWY_INLINE void StoreTokenTerms(int strides, WinogradSlab<Slab>& slab) {
  constexpr int kApart = 4 * kWinogradPairs;
  const auto products = [&](int stride) HWY_ATTR {
    const hn::Rebind<int8_t, decltype(kI32)> bytes;
    const I32 codes = hn::PromoteTo(
        kI32, hn::LoadU(bytes, &slab.codes[std::min(stride, strides - 1) * kStrideColumns]));
    return codes * hn::SlideDownLanes(kI32, hn::Set(kI32, -128) - codes, kApart);
  };
  StoreReduced<kSlabStrides>(products, kAdd, slab.token_terms);
}

template <WeightForm kForm>
using SharedCodes =
    std::conditional_t<UsesWinograd(kForm), WinogradCodes<kForm>, UnpackedCodes<kForm>>;

template <WeightForm kForm, class Plain>
using SlabFor = std::conditional_t<UsesWinograd(kForm), WinogradSlab<Plain>, Plain>;

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
