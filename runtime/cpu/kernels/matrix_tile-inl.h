// The register tile of products with no scales along the way: dense weights, keys and values.
#if defined(LLMC_RUNTIME_CPU_KERNELS_MATRIX_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_MATRIX_TILE_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_MATRIX_TILE_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_MATRIX_TILE_INL_H
#endif

#include "runtime/cpu/kernels/rows.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr int kDepthStep = 4;

// Each lane of `a` and of `b` holds two BF16 values. It needs HWY_NATIVE_DOT_BF16.
HWY_INLINE F32 MulAddBf16Pairs(F32 a, F32 b, F32 sum) {
  F32 unused = hn::Zero(kF32);
  return hn::ReorderWidenMulAccumulate(kF32, hn::BitCast(kBf16, a), hn::BitCast(kBf16, b), sum,
                                       unused);
}

// The sums over k of a[row][k] * b[k][column], for kVectors vectors of columns. Several chains of
// sums for each result hide the latency of a multiply-add.
template <int kRows, int kVectors, class V, int kChains = 1>
class MatrixTile {
 public:
  HWY_INLINE MatrixTile() { Clear(sums_); }

  // Adds kDepthStep terms from k. `b` is asked to Load(k, term, vector) and to MulAdd.
  HWY_INLINE void AddStep(Rows<const hn::TFromV<V>> a, const auto& b, int64_t k) {
    LLMC_UNROLL for (int i = 0; i < kDepthStep; ++i) {
      V columns[kVectors];
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) columns[v] = b.Load(k, i, v);
      LLMC_UNROLL for (int row = 0; row < kRows; ++row) {
        const V value = hn::Set(hn::DFromV<V>(), a[row][k + i]);
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
          V& sum = sums_[i % kChains * kRows + row][v];
          sum = Pinned(b.MulAdd(value, columns[v], sum));
        }
      }
    }
  }

  HWY_INLINE V Sum(int row, int v) const {
    V sum = sums_[row][v];
    LLMC_UNROLL for (int chain = 1; chain < kChains; ++chain) sum += sums_[chain * kRows + row][v];
    return sum;
  }

 private:
  V sums_[kChains * kRows][kVectors];
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
