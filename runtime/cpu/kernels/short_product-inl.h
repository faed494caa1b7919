// Multiplies floats by an f16 matrix in 16-bit integers, which x86 does twice as fast as f32.
//
// Each row of the first factor and each column of the second is scaled to a length just under 2^15,
// so no sum can overflow. A result is off by about 1e-5 times the two lengths: less than the f16
// values have already lost, unless one of them is many times the rest.
#if defined(LLMC_RUNTIME_CPU_KERNELS_SHORT_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_SHORT_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_SHORT_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_SHORT_PRODUCT_INL_H
#endif

#include <algorithm>

#include "base/arithmetic.h"
#include "runtime/cpu/kernels/matrix_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr bool kShortsAreFaster = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

// It allows for the error of an approximate square root.
inline constexpr float kShortLength = 32700;
// Sums of squares start here, so that the inverse of a length is finite.
inline constexpr float kLeastSquare = 1e-30F;

HWY_INLINE F32 FactorFor(F32 squares) {
  return hn::Set(kF32, kShortLength) * hn::ApproximateReciprocalSqrt(squares);
}

// Leaves the rounded product in the lower half of each lane.
HWY_INLINE I16 RoundedProduct(F32 x, F32 factor) {
  return hn::BitCast(kI16, hn::MulAdd(x, factor, hn::Set(kF32, 0x1.8p23F)));
}

// The first factor. Each word holds two neighbors in a row.
template <int kMaxRows, int kMaxDepth>
class ShortRows {
 public:
  // `depth` is a multiple of 2 * kLanes.
  HWY_INLINE ShortRows(Rows<const float> a, int count, int depth) : stride_(depth / 2) {
    const int64_t stride = stride_;
    float factors[kMaxRows];
    for (int first = 0; first < count; first += kLanes) {
      const auto squares_of = [&](int i) HWY_ATTR {
        const float* row = a[std::min(first + i, count - 1)];
        F32 squares = hn::Set(kF32, kLeastSquare);
        for (int k = 0; k < depth; k += kLanes) {
          const F32 x = hn::LoadU(kF32, row + k);
          squares = hn::MulAdd(x, x, squares);
        }
        return squares;
      };
      const F32 factor = FactorFor(ReduceEach<kLanes>(squares_of, kAdd));
      hn::StoreU(factor, kF32, factors + first);
      hn::StoreU(hn::Set(kF32, 1) / factor, kF32, scales_ + first);
    }
    for (int row = 0; row < count; ++row) {
      const F32 factor = hn::Set(kF32, factors[row]);
      for (int k = 0; k < depth; k += 2 * kLanes) {
        const I16 shorts =
            hn::ConcatEven(kI16, RoundedProduct(hn::LoadU(kF32, a[row] + k + kLanes), factor),
                           RoundedProduct(hn::LoadU(kF32, a[row] + k), factor));
        hn::Store(hn::BitCast(kI32, shorts), kI32, pairs_ + row * stride + k / 2);
      }
    }
  }

  HWY_INLINE Rows<const int32_t> From(int row) const { return {pairs_ + row * stride_, stride_}; }
  HWY_INLINE F32 Scale(int row) const { return hn::Set(kF32, scales_[row]); }

 private:
  static_assert(kMaxRows % kLanes == 0);

  HWY_ALIGN int32_t pairs_[kMaxRows * kMaxDepth / 2];
  float scales_[kMaxRows];
  int stride_;
};

// Some columns of the second factor. Each lane holds two neighbors in a column.
template <int kVectors, int kMaxDepth>
class ShortColumns {
 public:
  // Only the first `depth` rows count. It reads a few more, to a whole step of the tile, and
  // prefetches as many values from `ahead`.
  HWY_INLINE ShortColumns(Rows<const uint16_t> b, int depth, const uint16_t* ahead) {
    F32 factors[kVectors];
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) factors[v] = hn::Set(kF32, kLeastSquare);
    for (int k = 0; k < depth; ++k) {
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
        const F32 x = LoadF16(kF32, b[k] + v * kLanes);
        factors[v] = hn::MulAdd(x, x, factors[v]);
      }
    }
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      factors[v] = FactorFor(factors[v]);
      scales_[v] = hn::Set(kF32, 1) / factors[v];
    }
    for (int k = 0; k < RoundUp(depth, 2 * kDepthStep); k += 2) {
      PrefetchBytes<2 * kVectors * kLanes * sizeof(uint16_t)>(ahead + k * kVectors * kLanes);
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
        pairs_[k / 2][v] = hn::BitCast(
            kI32,
            hn::InterleaveEven(kI16, RoundedProduct(LoadF16(kF32, b[k] + v * kLanes), factors[v]),
                               RoundedProduct(LoadF16(kF32, b[k + 1] + v * kLanes), factors[v])));
      }
    }
  }

  HWY_INLINE I32 Load(int64_t k, int i, int v) const { return Pinned(pairs_[k + i][v]); }

  static HWY_INLINE I32 MulAdd(I32 a, I32 b, I32 sum) {
    return AddPairProducts(sum, hn::BitCast(kI16, a), hn::BitCast(kI16, b));
  }

  // Still to be multiplied by its row's scale.
  HWY_INLINE F32 Unscaled(I32 sum, int v) const { return hn::ConvertTo(kF32, sum) * scales_[v]; }

 private:
  I32 pairs_[kMaxDepth / 2][kVectors];
  F32 scales_[kVectors];
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
