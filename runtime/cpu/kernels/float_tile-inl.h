// The register tile of every floating-point product: dense weights, keys and values.
#if defined(LLMC_RUNTIME_CPU_KERNELS_FLOAT_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_FLOAT_TILE_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_FLOAT_TILE_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_FLOAT_TILE_INL_H
#endif

#include "runtime/cpu/kernels/rows.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

// With two vectors a row, this fills 16 registers.
inline constexpr int kFloatTileRows = kLanes >= 8 ? 6 : 3;
inline constexpr int kDepthStep = 4;

enum class Output : uint8_t { kReplace, kAdd };

// c[row][column] (+)= the sum over k of a[row][k] * b[k][column], for kVectors vectors of columns.
// `depth` is a multiple of kDepthStep. For each such step k, `b` is asked to Prefetch(k) and to
// Load(d, k, row within the step, vector).
template <int kRows, int kVectors, Output kOutput, class D, class Factor>
HWY_INLINE void MultiplyFloatTile(D d, Rows<const float> a, const Factor& b, int depth,
                                  Rows<float> c) {
  // A small tile keeps several sums for each result, to hide the latency of a multiply-add.
  constexpr int kChains = kRows * kVectors <= 2 ? 4 : kRows * kVectors <= 6 ? 2 : 1;
  hn::Vec<D> sums[kChains][kRows][kVectors];
  LLMC_UNROLL for (int chain = 0; chain < kChains; ++chain) {
    LLMC_UNROLL for (int row = 0; row < kRows; ++row) {
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) sums[chain][row][v] = hn::Zero(d);
    }
  }
  for (int64_t k = 0; k < depth; k += kDepthStep) {
    b.Prefetch(k);
    LLMC_UNROLL for (int i = 0; i < kDepthStep; ++i) {
      hn::Vec<D> columns[kVectors];
      LLMC_UNROLL for (int v = 0; v < kVectors; ++v) columns[v] = b.Load(d, k, i, v);
      LLMC_UNROLL for (int row = 0; row < kRows; ++row) {
        const hn::Vec<D> value = hn::Set(d, a[row][k + i]);
        LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
          hn::Vec<D>& sum = sums[i % kChains][row][v];
          sum = Pinned(hn::MulAdd(value, columns[v], sum));
        }
      }
    }
  }
  LLMC_UNROLL for (int row = 0; row < kRows; ++row) {
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      float* out = c[row] + v * hn::Lanes(d);
      hn::Vec<D> sum = sums[0][row][v];
      LLMC_UNROLL for (int chain = 1; chain < kChains; ++chain) sum += sums[chain][row][v];
      hn::StoreU(kOutput == Output::kAdd ? sum + hn::LoadU(d, out) : sum, d, out);
    }
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
