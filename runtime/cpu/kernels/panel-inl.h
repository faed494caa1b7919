// Reads the planes of a weight panel in WeightOrder::kLanes. Vector v holds the rows from
// v * kLanes, one in each 32-bit lane.
#if defined(LLMC_RUNTIME_CPU_KERNELS_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_PANEL_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_PANEL_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_PANEL_INL_H
#endif

#include "runtime/cpu/forms.h"
#include "runtime/cpu/kernels/simd-inl.h"
#include "weights/layout.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr int kPanelVectors = kPanelRows / kLanes;
// One 32-bit unit of every row.
inline constexpr int kPanelWordBytes = 4 * kPanelRows;

// How far ahead of a matrix-vector product its weights are requested from memory.
inline constexpr int kStreamAheadBytes = 2048;

// What a stride of a panel takes, on average.
template <WeightForm kForm>
inline constexpr int kPanelStrideBytes =
    kPanelRows * BlockShape(kForm).bytes * kStrideColumns / BlockShape(kForm).size;

template <WeightForm kForm, Plane kPlane>
HWY_INLINE const uint8_t* PlaneOf(const uint8_t* block) {
  constexpr int kOffset = BlockShape(kForm).planes[kPlane].preceding_bytes * kPanelRows;
  return block + kOffset;
}

HWY_INLINE U8 LoadWords(const uint8_t* plane, int word, int v) {
  return hn::LoadU(kU8, plane + word * kPanelWordBytes + v * 4 * kLanes);
}

// Moves quad `quad` of a plane of kBits-bit fields to bit kTo of each byte, and clears the rest.
template <int kBits, int kTo>
HWY_INLINE U8 LoadQuadBits(const uint8_t* plane, int quad, int v) {
  constexpr int kQuadsPerWord = 8 / kBits;
  const hn::ScalableTag<uint16_t> u16;
  auto words = hn::BitCast(u16, LoadWords(plane, quad / kQuadsPerWord, v));
  const int from = quad % kQuadsPerWord * kBits;
  if (from > kTo) words = hn::ShiftRightSame(words, from - kTo);
  if (from < kTo) words = hn::ShiftLeftSame(words, kTo - from);
  return hn::BitCast(kU8, words) & hn::Set(kU8, ((1 << kBits) - 1) << kTo);
}

// Four consecutive kBits-bit fields of each row, as bytes. `quad` must fold to a constant.
template <int kBits>
HWY_INLINE U8 LoadQuad(const uint8_t* low, const uint8_t* high, int quad, int v) {
  if constexpr (kBits == 8) {
    return LoadWords(low, quad, v);
  } else if constexpr (kBits == 4) {
    return LoadQuadBits<4, 0>(low, quad, v);
  } else {
    return LoadQuadBits<4, 0>(low, quad, v) | LoadQuadBits<kBits - 4, 4>(high, quad, v);
  }
}

struct BlockScale {
  F32 scale;
  F32 min;  // Zero if the form has none.
};

template <WeightForm kForm>
HWY_INLINE BlockScale LoadBlockScale(const uint8_t* block, int v) {
  const uint8_t* plane = PlaneOf<kForm, kBlockScales>(block);
  if constexpr (kForm.has_min) {
    const hn::Rebind<uint16_t, decltype(kF32)> half;
    const hn::Rebind<hwy::float16_t, decltype(kF32)> f16;
    const auto pairs = hn::BitCast(hn::ScalableTag<uint32_t>(), LoadWords(plane, 0, v));
    return {hn::PromoteTo(kF32, hn::BitCast(f16, hn::TruncateTo(half, pairs))),
            hn::PromoteTo(kF32, hn::BitCast(f16, hn::TruncateTo(half, hn::ShiftRight<16>(pairs))))};
  } else {
    return {LoadF16(kF32, plane + v * 2 * kLanes), hn::Zero(kF32)};
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
