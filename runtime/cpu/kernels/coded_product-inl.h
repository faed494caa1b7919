// Multiplies int8 activations by one slab of a panel of coded weights.
#if defined(LLMC_RUNTIME_CPU_KERNELS_CODED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_CODED_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_CODED_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_CODED_PRODUCT_INL_H
#endif

#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

// A slab's codes, decoded in registers as they stream from memory.
template <WeightForm kForm>
struct PackedCodes {
  const uint8_t* slab;

  HWY_INLINE void Prefetch(int64_t stride) const {
    PrefetchBytes<kPanelStrideBytes<kForm>>(slab + stride * kPanelStrideBytes<kForm> +
                                            kStreamAheadBytes);
  }

  HWY_INLINE U8 Quad(int64_t stride, int quad, int v) const {
    const U8 codes = LoadQuad<kForm.code_bits>(StrideOf<kCodesLow>(stride),
                                               StrideOf<kCodesHigh>(stride), quad, v);
    return kForm.code_bits == 8 ? codes ^ hn::Set(kU8, 0x80) : codes;
  }

 private:
  template <Plane kPlane>
  HWY_INLINE const uint8_t* StrideOf(int64_t stride) const {
    constexpr int kStep = kForm.block_size == kStrideColumns
                              ? kPanelStrideBytes<kForm>
                              : BlockShape(kForm).planes[kPlane].field_bits * kPanelWordBytes;
    return PlaneOf<kForm, kPlane>(slab) + stride * kStep;
  }
};

// A slab's codes as bytes, for many tokens to share. It prefetches the next tile's activations.
template <int kTileBytes>
struct UnpackedCodes {
  const U8 (*quads)[kStrideQuads][kPanelVectors];
  const void* next_tile;

  HWY_INLINE void Prefetch(int64_t stride) const {
    constexpr int kBytes = kTileBytes / kSlabStrides;
    PrefetchBytes<kBytes>(static_cast<const uint8_t*>(next_tile) + stride * kBytes);
  }

  HWY_INLINE U8 Quad(int64_t stride, int quad, int v) const {
    return Pinned(quads[stride][quad][v]);
  }
};

HWY_INLINE void AddProduct(F32 a, F32 b, float* sum) {
  hn::Store(hn::MulAdd(a, b, hn::Load(kF32, sum)), kF32, sum);
}

// For forms with a floating-point scale for each stride.
template <WeightForm kForm>
class StrideScales {
 public:
  static constexpr bool kFinelyScaled = kNarrowSums && kForm.code_bits == 8;
  using Slab = std::conditional_t<kFinelyScaled, FinelyScaledSlab, StrideScaledSlab>;

  HWY_INLINE void Unpack(const uint8_t* weights, int strides) {
    for (int stride = 0; stride < strides; ++stride, weights += kPanelStrideBytes<kForm>) {
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const BlockScale block = LoadBlockScale<kForm>(weights, v);
        scales_[stride][v] = block.scale;
        if constexpr (kForm.has_min) mins_[stride][v] = block.min;
      }
    }
  }

  template <int kTokens, class Codes>
  HWY_NOINLINE void Add(Codes codes, int strides, const Slab* slabs, float* products) const {
    for (int64_t stride = 0; stride < strides; ++stride) {
      codes.Prefetch(stride);
      std::conditional_t<kFinelyScaled, I32, Sum> sums[kTokens][kPanelVectors];
      if constexpr (kFinelyScaled) {
        ByteStrideSums(codes, slabs, stride, sums);
      } else {
        SumQuads<kStrideQuads>(codes, slabs, stride, 0, sums);
      }
      LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
        const F32 scale = hn::Set(kF32, slabs[t].scales[stride]);
        const F32 offset = hn::Set(kF32, slabs[t].offsets[stride]);
        LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          float* out = products + t * kProductStride + v * kLanes;
          const F32 sum = hn::ConvertTo(kF32, Widen(sums[t][v]));
          if constexpr (kForm.has_min) {
            const F32 less_min = hn::MulAdd(offset, mins_[stride][v], hn::Load(kF32, out));
            hn::Store(hn::MulAdd(sum * scale, scales_[stride][v], less_min), kF32, out);
          } else {
            AddProduct(hn::MulAdd(sum, scale, offset), scales_[stride][v], out);
          }
        }
      }
    }
  }

 private:
  F32 scales_[kSlabStrides][kPanelVectors];
  F32 mins_[kSlabStrides][kPanelVectors];
};

// For forms with an integer scale for each group. Sums stay integers for the whole slab.
template <WeightForm kForm>
class GroupScales {
 public:
  using Slab = SlabScaledSlab;

  HWY_INLINE void Unpack(const uint8_t* weights, int /*strides*/) {
    LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      blocks_[v] = LoadBlockScale<kForm>(weights, v);
      if (!kForm.has_min) blocks_[v].min = blocks_[v].scale * hn::Set(kF32, kForm.zero_point);
      LLMC_UNROLL for (int quad = 0; quad < kGroups / 4; ++quad) {
        LLMC_UNROLL for (int parity = 0; parity < 2; ++parity) {
          const I16 scales = LoadPair(weights, quad, parity, v);
          SplitPair(kSum, scales, scales_[4 * quad + parity][v], scales_[4 * quad + parity + 2][v]);
          offset_pairs_[2 * quad + parity][v] =
              kForm.has_min ? LoadPair(weights, kGroups / 4 + quad, parity, v) : scales;
        }
      }
    }
  }

  template <int kTokens, class Codes>
  HWY_NOINLINE void Add(Codes codes, int /*strides*/, const Slab* slabs, float* products) const {
    constexpr int kGroupQuads = kForm.group_size / 4;
    constexpr int kStrideGroups = kStrideQuads / kGroupQuads;
    I32 totals[kTokens][kPanelVectors];
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) totals[t][v] = hn::Zero(kI32);
    }
    for (int64_t stride = 0; stride < kSlabStrides; ++stride) {
      codes.Prefetch(stride);
      LLMC_UNROLL for (int group = 0; group < kStrideGroups; ++group) {
        Sum sums[kTokens][kPanelVectors];
        SumQuads<kGroupQuads>(codes, slabs, stride, group * kGroupQuads, sums);
        LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
          LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
            totals[t][v] += WidenTimes(sums[t][v], scales_[stride * kStrideGroups + group][v]);
          }
        }
      }
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      Finish(totals[t], slabs[t], products + t * kProductStride);
    }
  }

 private:
  static constexpr int kGroups = kSlabColumns / kForm.group_size;

  // The even or the odd two of a quad of group scales or minimums.
  static HWY_INLINE I16 LoadPair(const uint8_t* weights, int quad, int parity, int v) {
    const auto fields = hn::BitCast(
        kI8, LoadQuad<kForm.group_scale_bits>(PlaneOf<kForm, kScalesLow>(weights),
                                              PlaneOf<kForm, kScalesHigh>(weights), quad, v));
    return parity == 0 ? hn::PromoteEvenTo(kI16, fields) : hn::PromoteOddTo(kI16, fields);
  }

  static HWY_INLINE void SplitPair(decltype(kI16) /*sum*/, I16 pair, I16& first, I16& second) {
    first = hn::DupEven(pair);
    second = hn::DupOdd(pair);
  }
  static HWY_INLINE void SplitPair(decltype(kI32) sum, I16 pair, I32& first, I32& second) {
    first = hn::PromoteEvenTo(sum, pair);
    second = hn::PromoteOddTo(sum, pair);
  }

  // Takes away what the minimums or the zero point stand for, and applies the block's scales.
  HWY_INLINE void Finish(const I32 (&totals)[kPanelVectors], const Slab& slab, float* out) const {
    I32 offsets[kPanelVectors];
    LLMC_UNROLL for (int pair = 0; pair < kGroups / 2; ++pair) {
      const I16 sums = BroadcastWord(kI16, &slab.group_sums[2 * pair]);
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const I32 offset = WidenTimes(sums, offset_pairs_[pair][v]);
        offsets[v] = pair == 0 ? offset : offsets[v] + offset;
      }
    }
    LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      const F32 sum = hn::NegMulAdd(hn::ConvertTo(kF32, offsets[v]), blocks_[v].min,
                                    hn::ConvertTo(kF32, totals[v]) * blocks_[v].scale);
      AddProduct(sum, hn::Set(kF32, slab.scale), out + v * kLanes);
    }
  }

  BlockScale blocks_[kPanelVectors];
  Sum scales_[kGroups][kPanelVectors];
  I16 offset_pairs_[kGroups / 2][kPanelVectors];
};

template <WeightForm kForm>
class CodedProduct {
  static_assert(!kForm.has_min || UnsignedZeroPoint(kForm) == 0);
  static_assert(kForm.code_bits < 8 || kForm.group_scale_bits == 0);
  using Scales =
      std::conditional_t<kForm.group_scale_bits == 0, StrideScales<kForm>, GroupScales<kForm>>;

 public:
  using Slab = Scales::Slab;
  static constexpr int kTileTokens = kIntegerTileTokens;

  static void StoreSlab(const float* values, int strides, Slab& slab) {
    Quantize<kForm>(values, strides, slab);
  }

  static HWY_INLINE void AddStreaming(const uint8_t* weights, int strides, const Slab* slab,
                                      float* products) {
    Scales scales;
    scales.Unpack(weights, strides);
    scales.template Add<1>(PackedCodes<kForm>{weights}, strides, slab, products);
  }

  struct Unpacked {
    Scales scales;
    U8 quads[kSlabStrides][kStrideQuads][kPanelVectors];
  };

  static HWY_INLINE void Unpack(const uint8_t* weights, int strides, Unpacked& out) {
    out.scales.Unpack(weights, strides);
    const PackedCodes<kForm> codes{weights};
    for (int stride = 0; stride < strides; ++stride) {
      LLMC_UNROLL for (int quad = 0; quad < kStrideQuads; ++quad) {
        LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          out.quads[stride][quad][v] = codes.Quad(stride, quad, v);
        }
      }
    }
  }

  template <int kTokens>
  static HWY_INLINE void AddUnpacked(const Unpacked& weights, int strides, const Slab* slabs,
                                     float* products) {
    const UnpackedCodes<kTokens * sizeof(Slab)> codes{weights.quads, slabs + kTokens};
    weights.scales.template Add<kTokens>(codes, strides, slabs, products);
  }
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
