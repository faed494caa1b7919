// Multiplies int8 activations by a slab of weights that have a floating-point scale for each
// stride.
#if defined(LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_STRIDE_SCALED_PRODUCT_INL_H
#endif

#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

template <WeightForm kForm>
class StrideScaledProduct {
  static constexpr bool kFinelyScaled = kNarrowSums && kForm.code_bits == 8;

 public:
  using Slab = std::conditional_t<kFinelyScaled, FinelyScaledSlab, StrideScaledSlab>;
  static constexpr int kTileTokens = kIntegerTileTokens;

  static void StoreSlab(const float* values, int strides, Slab& slab) {
    Quantize<kForm>(values, strides, slab);
  }

  static HWY_INLINE void AddStreams(const Streams& streams, int strides, const Slab* slab) {
    for (int64_t stride = 0; stride < strides; ++stride) {
      for (int i = 0; i < streams.count; ++i) {
        const uint8_t* block = streams.weights[i] + stride * kPanelStrideBytes<kForm>;
        PrefetchBytes<kPanelStrideBytes<kForm>>(block + kStreamAheadBytes<kForm>);
        BlockScale scales[kPanelVectors];
        LoadBlockScales<kForm>(block, scales);
        AddStride<1>(PackedStride<kForm>(block, 0), scales, slab, stride, streams.products[i]);
      }
    }
  }

  struct Unpacked {
    UnpackedStride codes[kSlabStrides];
    BlockScale scales[kSlabStrides][kPanelVectors];
  };

  static HWY_INLINE void Unpack(const uint8_t* block, int strides, Unpacked& out) {
    for (int stride = 0; stride < strides; ++stride, block += kPanelStrideBytes<kForm>) {
      LoadBlockScales<kForm>(block, out.scales[stride]);
      out.codes[stride].Unpack(PackedStride<kForm>(block, 0));
    }
  }

  template <int kTokens>
  static HWY_NOINLINE void AddTile(const Unpacked& weights, int strides, const Slab* slabs,
                                   float* products) {
    for (int64_t stride = 0; stride < strides; ++stride) {
      PrefetchNextTile<kTokens>(slabs, stride);
      AddStride<kTokens>(weights.codes[stride], weights.scales[stride], slabs, stride, products);
    }
  }

 private:
  template <int kTokens, class Codes>
  static HWY_INLINE void AddStride(const Codes& codes, const BlockScale (&blocks)[kPanelVectors],
                                   const Slab* slabs, int64_t stride, float* products) {
    std::conditional_t<kFinelyScaled, I32, Sum> sums[kTokens][kPanelVectors];
    if constexpr (kFinelyScaled) {
      SumBytes(codes, slabs, stride, sums);
    } else {
      SumQuads<kStrideQuads>(codes, slabs, stride, 0, sums);
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      const F32 scale = hn::Set(kF32, slabs[t].scales[stride]);
      const F32 offset = hn::Set(kF32, slabs[t].offsets[stride]);
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        float* out = products + t * kProductStride + v * kLanes;
        const F32 sum = hn::ConvertTo(kF32, Widen(sums[t][v]));
        F32 total = hn::Load(kF32, out);
        if (kForm.has_min) total = hn::MulAdd(offset, blocks[v].min, total);
        const F32 unscaled = kForm.has_min ? sum * scale : hn::MulAdd(sum, scale, offset);
        hn::Store(hn::MulAdd(unscaled, blocks[v].scale, total), kF32, out);
      }
    }
  }
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
