// Multiplies activations by a band of dense weights: in BF16 where the weights are and the
// processor has a dot product for it, and otherwise in f32.
#if defined(LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/kernels/band-inl.h"
#include "runtime/cpu/kernels/matrix_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

template <WeightForm kForm, int kVectors>
class DenseProduct {
  // Whether each float of the tile's factors is really two BF16 values.
  static constexpr bool kInPairs = HWY_NATIVE_DOT_BF16 && kForm.encoding == Encoding::kBf16;
  static constexpr int kStrideDepth = kStrideColumns / (kInPairs ? 2 : 1);
  static constexpr int kSlabDepth = kSlabStrides * kStrideDepth;

 public:
  struct Slab {
    float values[kSlabDepth];
  };
  // The sums may take three quarters of the registers.
  static constexpr int kSharedTileTokens = kRegisters * 3 / 4 / kVectors;
  static constexpr int kTileTokens = std::min(kSharedTileTokens, kFewTokens);

  static void StoreSlab(const float* values, int strides, Slab& slab) {
    if constexpr (kInPairs) {
      for (int k = 0; k < strides * kStrideDepth; k += kLanes) {
        const auto pairs = hn::OrderedDemote2To(kBf16, hn::LoadU(kF32, values + 2 * k),
                                                hn::LoadU(kF32, values + 2 * k + kLanes));
        hn::StoreU(hn::BitCast(kF32, pairs), kF32, slab.values + k);
      }
    } else {
      std::copy_n(values, strides * kStrideDepth, slab.values);
    }
  }

  struct Packed {
    HWY_INLINE void Load(Band given, int /*strides*/) { band = given; }

    HWY_INLINE F32 Value(int64_t k, int i, int v) const {
      constexpr int kRowBytes = kPanelStrideBytes<kForm> / kStrideDepth;
      if constexpr (kForm.encoding == Encoding::kF16) {
        return LoadF16(kF32, band.Units<2>((k + i) * kRowBytes, v));
      } else if constexpr (kForm.encoding == Encoding::kF32 || kInPairs) {
        return hn::BitCast(kF32, band.Words((k + i) * kRowBytes, v));
      } else {
        const I32 pairs = hn::BitCast(kI32, band.Words((k + i / 2 * 2) * kRowBytes, v));
        return hn::BitCast(kF32,
                           i % 2 == 0 ? hn::ShiftLeft<16>(pairs) : pairs & hn::Set(kI32, ~0xFFFF));
      }
    }

    Band band;
  };

  struct Widened {
    LLMC_DEFAULT_CONSTRUCTOR(Widened)

    HWY_INLINE void Load(Band band, int strides) {
      for (int k = 0; k < strides * kStrideDepth; k += kDepthStep) {
        LLMC_UNROLL for (int i = 0; i < kDepthStep; ++i) {
          LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
            values[k + i][v] = Packed{band}.Value(k, i, v);
          }
        }
      }
    }
    HWY_INLINE F32 Value(int64_t k, int i, int v) const { return values[k + i][v]; }

    F32 values[kSlabDepth][kVectors];
  };

  // Widening on the way costs little, if there are registers to spare for it.
  using Unpacked =
      std::conditional_t<kRegisters == 16 && kForm.encoding == Encoding::kBf16, Widened, Packed>;

  template <int kTokens>
  class Tile {
   public:
    // Short steps spread out the prefetches.
    static constexpr int kStrideSteps = kTokens == 1 ? 4 : 2;

    LLMC_DEFAULT_CONSTRUCTOR(Tile)

    template <class Weights>
    HWY_INLINE void AddStep(const Weights& weights, const Slab* slabs, int64_t step) {
      constexpr int kDepth = kStrideDepth / kStrideSteps;
      LLMC_UNROLL for (int k = 0; k < kDepth; k += kDepthStep) {
        sums_.AddStep({slabs->values, kSlabDepth}, Factor<Weights>{weights}, step * kDepth + k);
      }
    }

    HWY_INLINE void Finish(const auto& /*weights*/, const Slab* /*slabs*/, Totals totals) {
      LLMC_UNROLL for (int t = 0; t < kTokens; ++t) {
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) totals.Add(t, v, sums_.Sum(t, v));
      }
    }

   private:
    MatrixTile<kTokens, kVectors, F32, kTokens == 1 ? 4 / kVectors : 1> sums_;
  };

 private:
  template <class Weights>
  struct Factor {
    HWY_INLINE F32 Load(int64_t k, int i, int v) const { return weights.Value(k, i, v); }

    static HWY_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) {
      return kInPairs ? MulAddBf16Pairs(a, b, sum) : hn::MulAdd(a, b, sum);
    }

    const Weights& weights;
  };
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
