// Multiplies int8 activations by a slab of weights that have an integer scale for each group. Sums
// stay integers for the whole slab.
#if defined(LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H
#endif

#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

// One block's scales and minimums, as the operands that the sums need.
template <WeightForm kForm>
class GroupScales {
  static_assert(kForm.code_bits < 8 && (!kForm.has_min || kForm.zero_point == 0));
  static constexpr bool kHasMultipliers = kForm.group_size == 16;

 public:
  using Slab = std::conditional_t<kHasMultipliers, GroupScaledSlab, SlabScaledSlab>;

  HWY_INLINE void Unpack(const uint8_t* block) {
    LoadBlockScales<kForm>(block, blocks_);
    LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      LLMC_UNROLL for (int quad = 0; quad < kGroups / 4; ++quad) {
        LLMC_UNROLL for (int parity = 0; parity < 2; ++parity) {
          const I16 scales = LoadPair(block, quad, parity, v);
          SplitPair(scales, scales_[4 * quad + parity][v], scales_[4 * quad + parity + 2][v]);
          offset_pairs_[2 * quad + parity][v] =
              kForm.has_min ? LoadPair(block, kGroups / 4 + quad, parity, v) : scales;
        }
      }
    }
  }

  template <int kTokens, class Codes>
  HWY_INLINE void AddStride(const Codes& codes, const Slab* slabs, int64_t stride,
                            I32 (&totals)[kTokens][kPanelVectors]) const {
    constexpr int kGroupQuads = kForm.group_size / 4;
    constexpr int kStrideGroups = kStrideQuads / kGroupQuads;
    LLMC_UNROLL for (int group = 0; group < kStrideGroups; ++group) {
      const int64_t index = stride * kStrideGroups + group;
      Sum sums[kTokens][kPanelVectors];
      SumQuads<kGroupQuads>(codes, slabs, stride, group * kGroupQuads, sums);
      LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
        LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          Sum scale = scales_[index][v];
          if constexpr (kHasMultipliers) scale *= BroadcastWord(kSum, &slabs[t].multipliers[index]);
          totals[t][v] += WidenTimes(sums[t][v], scale);
        }
      }
    }
  }

  // Takes away what the minimums or the zero point stand for, and applies the block's scales.
  HWY_INLINE void Finish(const I32 (&totals)[kPanelVectors], const Slab& slab,
                         float* products) const {
    I32 offsets[kPanelVectors];
    LLMC_UNROLL for (int pair = 0; pair < kGroups / 2; ++pair) {
      const I16 sums = BroadcastWord(kI16, &slab.group_sums[2 * pair]);
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const I32 offset = WidenTimes(sums, offset_pairs_[pair][v]);
        offsets[v] = pair == 0 ? offset : offsets[v] + offset;
      }
    }
    LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      float* out = products + v * kLanes;
      // A total may have wrapped around, which taking the zero point away undoes.
      const I32 total =
          kForm.has_min ? totals[v] : totals[v] - offsets[v] * hn::Set(kI32, kForm.zero_point);
      F32 sum = hn::ConvertTo(kF32, total) * blocks_[v].scale;
      if (kForm.has_min) sum = hn::NegMulAdd(hn::ConvertTo(kF32, offsets[v]), blocks_[v].min, sum);
      hn::Store(hn::MulAdd(sum, hn::Set(kF32, slab.scale), hn::Load(kF32, out)), kF32, out);
    }
  }

 private:
  static constexpr int kGroups = kSlabColumns / kForm.group_size;

  // The even or the odd two of a quad of group scales or minimums.
  static HWY_INLINE I16 LoadPair(const uint8_t* block, int quad, int parity, int v) {
    const auto fields = hn::BitCast(
        kI8, LoadQuad<kForm.group_scale_bits>(PlaneOf<kForm, kScalesLow>(block),
                                              PlaneOf<kForm, kScalesHigh>(block), quad, v));
    return parity == 0 ? hn::PromoteEvenTo(kI16, fields) : hn::PromoteOddTo(kI16, fields);
  }

  static HWY_INLINE void SplitPair(I16 pair, I16& first, I16& second) {
    first = hn::DupEven(pair);
    second = hn::DupOdd(pair);
  }
  static HWY_INLINE void SplitPair(I16 pair, I32& first, I32& second) {
    first = hn::PromoteEvenTo(kI32, pair);
    second = hn::PromoteOddTo(kI32, pair);
  }

  BlockScale blocks_[kPanelVectors];
  Sum scales_[kGroups][kPanelVectors];
  I16 offset_pairs_[kGroups / 2][kPanelVectors];
};

template <WeightForm kForm>
class SlabScaledProduct {
 public:
  using Slab = GroupScales<kForm>::Slab;
  static constexpr int kTileTokens = kIntegerTileTokens;

  static void StoreSlab(const float* values, int /*strides*/, Slab& slab) {
    Quantize<kForm>(values, slab);
  }

  static HWY_INLINE void AddStreams(const Streams& streams, int /*strides*/, const Slab* slab) {
    GroupScales<kForm> scales[kMaxStreams];
    I32 totals[kMaxStreams][1][kPanelVectors];
    for (int i = 0; i < streams.count; ++i) {
      scales[i].Unpack(streams.weights[i]);
      Clear(totals[i]);
    }
    for (int64_t stride = 0; stride < kSlabStrides; ++stride) {
      for (int i = 0; i < streams.count; ++i) {
        const uint8_t* block = streams.weights[i];
        PrefetchBytes<kPanelStrideBytes<kForm>>(block + stride * kPanelStrideBytes<kForm> +
                                                kStreamAheadBytes<kForm>);
        scales[i].AddStride(PackedStride<kForm>(block, stride), slab, stride, totals[i]);
      }
    }
    for (int i = 0; i < streams.count; ++i)
      scales[i].Finish(totals[i][0], *slab, streams.products[i]);
  }

  struct Unpacked {
    UnpackedStride codes[kSlabStrides];
    GroupScales<kForm> scales;
  };

  static HWY_INLINE void Unpack(const uint8_t* block, int /*strides*/, Unpacked& out) {
    out.scales.Unpack(block);
    for (int stride = 0; stride < kSlabStrides; ++stride) {
      out.codes[stride].Unpack(PackedStride<kForm>(block, stride));
    }
  }

  template <int kTokens>
  static HWY_NOINLINE void AddTile(const Unpacked& weights, int /*strides*/, const Slab* slabs,
                                   float* products) {
    I32 totals[kTokens][kPanelVectors];
    Clear(totals);
    for (int64_t stride = 0; stride < kSlabStrides; ++stride) {
      PrefetchNextTile<kTokens>(slabs, stride);
      weights.scales.AddStride(weights.codes[stride], slabs, stride, totals);
    }
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      weights.scales.Finish(totals[t], slabs[t], products + t * kProductStride);
    }
  }

 private:
  template <int kTokens>
  static HWY_INLINE void Clear(I32 (&totals)[kTokens][kPanelVectors]) {
    LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) totals[t][v] = hn::Zero(kI32);
    }
  }
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
