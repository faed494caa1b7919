// Multiplies int8 activations by a band of weights that have a floating-point scale for each
// stride.
#if defined(LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H
#endif

#include "runtime/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

template <WeightForm kForm, int kVectors>
class StrideScaledProduct {
  static constexpr bool kFinelyScaled = kNarrowSums && kForm.code_bits == 8;

 public:
  using Slab =
      std::conditional_t<kFinelyScaled, FinelyScaledSlab, SlabFor<kForm, StrideScaledSlab>>;
  static constexpr int kTileTokens = kIntegerTileTokens;
  static constexpr int kSharedTileTokens = kSharedIntegerTileTokens;

  static void StoreSlab(const float* values, int strides, Slab& slab) {
    Quantize<kForm>(values, strides, slab);
    if constexpr (UsesWinograd(kForm)) StoreTokenTerms(strides, slab);
  }

  struct Packed {
    HWY_INLINE void Load(Band band, int /*strides*/) { codes = {band}; }
    HWY_INLINE BlockScale Scale(int64_t stride, int v) const {
      return LoadBlockScale<kForm>(codes.band, stride, v);
    }

    PackedCodes<kForm> codes;
  };

  struct Unpacked {
    LLMC_DEFAULT_CONSTRUCTOR(Unpacked)

    HWY_INLINE void Load(Band band, int strides) {
      codes.Load(band, strides);
      for (int stride = 0; stride < strides; ++stride) {
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
          scales[stride][v] = LoadBlockScale<kForm>(band, stride, v);
        }
      }
    }
    HWY_INLINE BlockScale Scale(int64_t stride, int v) const { return scales[stride][v]; }

    SharedCodes<kForm> codes;
    BlockScale scales[kSlabStrides][kVectors];
  };

  template <int kTokens>
  class Tile {
   public:
    static constexpr int kStrideSteps = 1;

    HWY_INLINE Tile() { Clear(scaled_); }

    HWY_INLINE void AddStep(const auto& weights, const Slab* slabs, int64_t stride) {
      std::conditional_t<kFinelyScaled, I32, Sum> sums[kTokens][kVectors];
      if constexpr (kFinelyScaled) {
        SumBytes(weights.codes, slabs, stride, sums);
      } else {
        SumStride(weights.codes, slabs, stride, sums);
      }
      BlockScale blocks[kVectors];
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) blocks[v] = weights.Scale(stride, v);
      LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
        const F32 scale = hn::Set(kF32, slabs[t].scales[stride]);
        const F32 offset = hn::Set(kF32, slabs[t].offsets[stride]);
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
          const F32 sum = hn::ConvertTo(kF32, Widen(sums[t][v]));
          F32 total = scaled_[t][v];
          if (kForm.has_min) total = hn::MulAdd(offset, blocks[v].min, total);
          const F32 unscaled = kForm.has_min ? sum * scale : hn::MulAdd(sum, scale, offset);
          scaled_[t][v] = hn::MulAdd(unscaled, blocks[v].scale, total);
        }
      }
    }

    HWY_INLINE void Finish(const auto& /*weights*/, const Slab* /*slabs*/, Totals totals) {
      LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) totals.Add(t, v, scaled_[t][v]);
      }
    }

   private:
    F32 scaled_[kTokens][kVectors];
  };
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
