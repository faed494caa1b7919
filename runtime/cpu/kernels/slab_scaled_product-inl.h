// Multiplies int8 activations by a band of weights that have an integer scale for each group. Sums
// stay integers for the whole slab.
#if defined(LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_SLAB_SCALED_PRODUCT_INL_H
#endif

#include "runtime/cpu/kernels/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

// One block's scales and minimums, as the operands that the sums need.
template <WeightForm kForm, int kVectors>
class GroupScales {
  static_assert(kForm.code_bits < 8 && (!kForm.has_min || kForm.zero_point == 0));
  static constexpr bool kHasMultipliers = kForm.group_size == 16;

 public:
  using Slab = std::conditional_t<kHasMultipliers, GroupScaledSlab, SlabFor<kForm, SlabScaledSlab>>;

  LLMC_DEFAULT_CONSTRUCTOR(GroupScales)

  HWY_INLINE void Unpack(Band band) {
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      blocks_[v] = LoadBlockScale<kForm>(band, 0, v);
      LLMC_UNROLL for (int quad = 0; quad < kGroups / 4; ++quad) {
        const I16 scales[] = {LoadPair(band, quad, 0, v), LoadPair(band, quad, 1, v)};
        LLMC_UNROLL for (int parity = 0; parity < 2; ++parity) {
          offset_pairs_[2 * quad + parity][v] =
              kForm.has_min ? LoadPair(band, kGroups / 4 + quad, parity, v) : scales[parity];
          if constexpr (!PairsGroups(kForm)) {
            SplitPair(scales[parity], scales_[4 * quad + parity][v],
                      scales_[4 * quad + parity + 2][v]);
          }
        }
        if constexpr (PairsGroups(kForm)) {
          scales_[4 * quad + 1][v] = hn::InterleaveEven(kI16, scales[1], scales[0]);
          scales_[4 * quad + 3][v] = hn::InterleaveOdd(kI16, scales[1], scales[0]);
        }
      }
    }
  }

  // Returns `total` plus a group's sum times its scale. A pair goes by its second group.
  HWY_INLINE I32 AddScaled(I32 total, Sum sum, const Slab& slab, int64_t group, int v) const {
    Scale scale = scales_[group][v];
    if constexpr (kHasMultipliers) {
      scale *= BroadcastWord(hn::DFromV<Scale>(), &slab.multipliers[group]);
    }
    if constexpr (kScalesShorts) {
      return AddPairProducts(total, hn::BitCast(kI16, sum), hn::BitCast(kI16, scale));
    } else {
      return hn::MulAdd(hn::BitCast(kI32, sum), hn::BitCast(kI32, scale), total);
    }
  }

  // Takes away what the minimums or the zero point stand for, and applies the block's scales.
  HWY_INLINE void Finish(const I32 (&sums)[kVectors], const Slab& slab, Totals totals,
                         int token) const {
    I32 offsets[kVectors];
    LLMC_UNROLL for (int pair = 0; pair < kGroups / 2; ++pair) {
      const I16 group_sums = BroadcastWord(kI16, &slab.group_sums[2 * pair]);
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
        const I32 earlier = pair == 0 ? hn::Zero(kI32) : offsets[v];
        offsets[v] = AddPairProducts(earlier, group_sums, offset_pairs_[pair][v]);
      }
    }
    const F32 scale = hn::Set(kF32, slab.scale);
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      // A sum may have wrapped around, which taking the zero point away undoes.
      const I32 codes =
          kForm.has_min ? sums[v] : sums[v] - offsets[v] * hn::Set(kI32, kForm.zero_point);
      F32 sum = hn::ConvertTo(kF32, codes) * blocks_[v].scale;
      if (kForm.has_min) sum = hn::NegMulAdd(hn::ConvertTo(kF32, offsets[v]), blocks_[v].min, sum);
      totals.Set(token, v, hn::MulAdd(sum, scale, totals.Earlier(token, v)));
    }
  }

 private:
  static constexpr int kGroups = kSlabColumns / kForm.group_size;
  using Scale = std::conditional_t<kScalesShorts, I16, I32>;

  // The even or the odd two of a quad of group scales or minimums.
  static HWY_INLINE I16 LoadPair(Band band, int quad, int parity, int v) {
    const auto fields = hn::BitCast(
        kI8, LoadQuad<kForm.group_scale_bits>(band, PlaneOffset<kForm, kScalesLow>(0),
                                              PlaneOffset<kForm, kScalesHigh>(0), quad, v));
    return parity == 0 ? hn::PromoteEvenTo(kI16, fields) : hn::PromoteOddTo(kI16, fields);
  }

  static HWY_INLINE void SplitPair(I16 pair, I16& first, I16& second) {
    // The upper half of a wide sum holds only its sign.
    first = hn::OddEven(kNarrowSums ? hn::DupEven(pair) : hn::Zero(kI16), hn::DupEven(pair));
    second = hn::OddEven(kNarrowSums ? hn::DupOdd(pair) : hn::Zero(kI16), hn::DupOdd(pair));
  }
  static HWY_INLINE void SplitPair(I16 pair, I32& first, I32& second) {
    first = hn::PromoteEvenTo(kI32, pair);
    second = hn::PromoteOddTo(kI32, pair);
  }

  BlockScale blocks_[kVectors];
  Scale scales_[kGroups][kVectors];
  I16 offset_pairs_[kGroups / 2][kVectors];
};

template <WeightForm kForm, int kVectors>
class SlabScaledProduct {
 public:
  using Slab = GroupScales<kForm, kVectors>::Slab;
  static constexpr int kTileTokens = kIntegerTileTokens;
  static constexpr int kSharedTileTokens = kSharedIntegerTileTokens;

  static void StoreSlab(const float* values, int /*strides*/, Slab& slab) {
    Quantize<kForm>(values, slab);
    if constexpr (UsesWinograd(kForm)) StoreTokenTerms(kSlabStrides, slab);
  }

  struct Packed {
    LLMC_DEFAULT_CONSTRUCTOR(Packed)

    HWY_INLINE void Load(Band band, int /*strides*/) {
      scales.Unpack(band);
      codes = {band};
    }

    GroupScales<kForm, kVectors> scales;
    PackedCodes<kForm> codes;
  };

  struct Unpacked {
    LLMC_DEFAULT_CONSTRUCTOR(Unpacked)

    HWY_INLINE void Load(Band band, int /*strides*/) {
      scales.Unpack(band);
      codes.Load(band, kSlabStrides);
    }

    GroupScales<kForm, kVectors> scales;
    SharedCodes<kForm> codes;
  };

  template <int kTokens>
  class Tile {
   public:
    static constexpr int kStrideSteps = 1;

    HWY_INLINE Tile() { Clear(scaled_); }

    HWY_INLINE void AddStep(const auto& weights, const Slab* slabs, int64_t stride) {
      constexpr int kGroupQuads = kForm.group_size / 4;
      constexpr int kStrideGroups = kStrideQuads / kGroupQuads;
      Sum sums[kTokens][kVectors];
      LLMC_UNROLL for (int i = 0; i < kStrideGroups; ++i) {
        const int64_t group = stride * kStrideGroups + i;
        const bool starts = i == 0 || !PairsGroups(kForm);
        if constexpr (kStrideGroups == 1) {
          SumStride(weights.codes, slabs, stride, sums);
        } else {
          SumQuads<kGroupQuads>(weights.codes, slabs, stride, i * kGroupQuads, starts, sums);
        }
        LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
          LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
            if constexpr (PairsGroups(kForm)) {
              if (starts) {
                sums[t][v] = hn::ShiftLeft<16>(sums[t][v]);
                continue;
              }
            }
            scaled_[t][v] = weights.scales.AddScaled(scaled_[t][v], sums[t][v], slabs[t], group, v);
            if constexpr (2 * kTokens * kVectors < kRegisters)
              scaled_[t][v] = Pinned(scaled_[t][v]);
          }
        }
      }
    }

    HWY_INLINE void Finish(const auto& weights, const Slab* slabs, Totals totals) {
      LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
        weights.scales.Finish(scaled_[t], slabs[t], totals, t);
      }
    }

   private:
    I32 scaled_[kTokens][kVectors];
  };
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
