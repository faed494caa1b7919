// Multiplies f32 activations by one slab of a panel of dense weights.
#if defined(LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_DENSE_PRODUCT_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/kernels/float_tile-inl.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

// A panel's values as the second factor of a float tile. It prefetches kAheadBytes from `ahead` for
// each step of the depth.
template <Encoding kEncoding, int kAheadBytes>
struct DensePanel {
  const uint8_t* values;
  const uint8_t* ahead;

  HWY_INLINE void Prefetch(int64_t k) const {
    PrefetchBytes<kAheadBytes>(ahead + k * (kAheadBytes / kDepthStep));
  }

  HWY_INLINE F32 Load(decltype(kF32) d, int64_t k, int i, int v) const {
    if constexpr (kEncoding == Encoding::kF32) {
      return hn::BitCast(d, LoadWords(values + k * kPanelWordBytes, i, v));
    } else if constexpr (kEncoding == Encoding::kF16) {
      return LoadF16(d, values + 2 * ((k + i) * kPanelRows + v * kLanes));
    } else {
      const I32 pairs = hn::BitCast(kI32, LoadWords(values + k * (kPanelWordBytes / 2), i / 2, v));
      return hn::BitCast(d, i % 2 == 0 ? hn::ShiftLeft<16>(pairs) : pairs & hn::Set(kI32, ~0xFFFF));
    }
  }
};

template <WeightForm kForm>
class DenseProduct {
 public:
  using Slab = FloatSlab;
  static constexpr int kTileTokens = kFloatTileRows;

  static void StoreSlab(const float* values, int strides, Slab& slab) {
    std::copy_n(values, strides * kStrideColumns, slab.values);
  }

  static HWY_INLINE void AddStreams(const Streams& streams, int strides, const Slab* slab) {
    constexpr int kColumnBytes = kPanelRows * ValueBytes(kForm);
    // The streams take turns of 512 bytes.
    constexpr int kTurnColumns = 512 / kColumnBytes;
    for (int k = 0; k < strides * kStrideColumns; k += kTurnColumns) {
      for (int i = 0; i < streams.count; ++i) {
        const uint8_t* values = streams.weights[i] + k * kColumnBytes;
        const DensePanel<kForm.encoding, kDepthStep * kColumnBytes> panel{
            values, values + kStreamAheadBytes<kForm>};
        MultiplyFloatTile<1, kPanelVectors, Output::kAdd>(kF32, {&slab->values[k], 0}, panel,
                                                          kTurnColumns, {streams.products[i], 0});
      }
    }
  }

  struct Unpacked {
    HWY_ALIGN float values[kSlabColumns][kPanelRows];
  };

  static HWY_INLINE void Unpack(const uint8_t* weights, int strides, Unpacked& out) {
    const DensePanel<kForm.encoding, 0> panel{weights, nullptr};
    for (int k = 0; k < strides * kStrideColumns; k += kDepthStep) {
      LLMC_UNROLL for (int i = 0; i < kDepthStep; ++i) {
        LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          hn::Store(panel.Load(kF32, k, i, v), kF32, &out.values[k + i][v * kLanes]);
        }
      }
    }
  }

  template <int kTokens>
  static HWY_NOINLINE void AddTile(const Unpacked& weights, int strides, const Slab* slabs,
                                   float* products) {
    const DensePanel<Encoding::kF32, kDepthStep * kTokens * sizeof(float)> panel{
        reinterpret_cast<const uint8_t*>(weights.values),
        reinterpret_cast<const uint8_t*>(slabs + kTokens)};
    MultiplyFloatTile<kTokens, kPanelVectors, Output::kAdd>(kF32, {slabs->values, kSlabColumns},
                                                            panel, strides * kStrideColumns,
                                                            {products, kProductStride});
  }
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
