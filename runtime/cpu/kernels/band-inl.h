// A band is the panels that one register tile multiplies, in WeightOrder::kLanes. Each of its
// vectors holds kLanes rows, one in each 32-bit lane.
#if defined(LLMC_RUNTIME_CPU_KERNELS_BAND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_BAND_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_BAND_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_BAND_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/forms.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr int kPanelVectors = kPanelRows / kLanes;
// With a single vector, every product would need a load of its own for the activations.
inline constexpr int kBandVectors = std::max(kPanelVectors, 2);
inline constexpr int kBandPanels = kBandVectors / kPanelVectors;
static_assert(kWholeTilePanels % kBandPanels == 0);

// One 32-bit unit of every row of a panel.
inline constexpr int kPanelWordBytes = 4 * kPanelRows;

// What a stride of a panel takes, on average.
template <WeightForm kForm>
inline constexpr int kPanelStrideBytes =
    kPanelRows * BlockShape(kForm).bytes * kStrideColumns / BlockShape(kForm).size;

template <class Slab>
HWY_INLINE Slab* SlabAt(const Activations& activations, int stride, int token) {
  return static_cast<Slab*>(activations.slabs) + stride / kSlabStrides * activations.tokens + token;
}

// One slab of a band.
struct Band {
  // Where vector v's part is, of the units that start `offset` bytes into each panel's slab.
  template <int kUnitBytes>
  HWY_INLINE const uint8_t* Units(int64_t offset, int v) const {
    return first + v / kPanelVectors * spacing + offset + v % kPanelVectors * kLanes * kUnitBytes;
  }
  HWY_INLINE U8 Words(int64_t offset, int v) const { return hn::LoadU(kU8, Units<4>(offset, v)); }

  // One line of each panel.
  HWY_INLINE void Prefetch(int64_t offset) const {
    LLMC_UNROLL for (int i = 0; i < kBandPanels; ++i) hwy::Prefetch(first + i * spacing + offset);
  }

  const uint8_t* first;
  int64_t spacing;  // From one panel to the next.
};

// What some tokens' products with a band add up to. A slab adds its part to `earlier`.
struct Totals {
  HWY_INLINE F32 Earlier(int token, int v) const {
    return hn::Load(kF32, earlier[token] + v * kLanes);
  }
  HWY_INLINE void Set(int token, int v, F32 total) const {
    hn::Store(total, kF32, rows[token] + v * kLanes);
  }
  HWY_INLINE void Add(int token, int v, F32 part) const { Set(token, v, Earlier(token, v) + part); }

  Rows<const float> earlier;
  Rows<float> rows;
};

// For the slab that starts at `stride`.
HWY_INLINE Totals TotalsIn(Rows<float> rows, int stride) {
  HWY_ALIGN static constexpr float kZeros[kBandVectors * kLanes] = {};
  return {stride == 0 ? Rows<const float>{kZeros, 0} : Rows<const float>{rows.data, rows.stride},
          rows};
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
