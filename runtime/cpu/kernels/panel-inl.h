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
inline constexpr int kStrideQuads = kStrideColumns / 4;
// One 32-bit unit of every row.
inline constexpr int kPanelWordBytes = 4 * kPanelRows;

// A matrix-vector product reads several distant panels at once, because a core's hardware
// prefetcher keeps more loads in flight for several streams than software can for one.
inline constexpr int kMaxStreams = 3;

// The same slab of each of those panels, and where its products are.
struct Streams {
  int count;
  const uint8_t* weights[kMaxStreams];
  float* products[kMaxStreams];
};

// What a stride of a panel takes, on average.
template <WeightForm kForm>
inline constexpr int kPanelStrideBytes =
    kPanelRows * BlockShape(kForm).bytes * kStrideColumns / BlockShape(kForm).size;

// How far ahead a stream is prefetched. Whole strides measured faster than the nearest round size.
template <WeightForm kForm>
inline constexpr int kStreamAheadBytes = RoundUp(2304, kPanelStrideBytes<kForm>);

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
  F32 min;  // Only if the form has one.
};

template <WeightForm kForm>
HWY_INLINE void LoadBlockScales(const uint8_t* block, BlockScale (&out)[kPanelVectors]) {
  const uint8_t* plane = PlaneOf<kForm, kBlockScales>(block);
  LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
    if constexpr (kForm.has_min) {
      const hn::Rebind<hwy::float16_t, decltype(kF32)> f16;
      const hn::RebindToUnsigned<decltype(f16)> half;
      const auto pairs = hn::BitCast(hn::Twice<decltype(half)>(), LoadWords(plane, 0, v));
      const auto lower = hn::LowerHalf(half, pairs);
      const auto upper = hn::UpperHalf(half, pairs);
      out[v] = {hn::PromoteTo(kF32, hn::BitCast(f16, hn::ConcatEven(half, upper, lower))),
                hn::PromoteTo(kF32, hn::BitCast(f16, hn::ConcatOdd(half, upper, lower)))};
    } else {
      out[v].scale = LoadF16(kF32, plane + v * 2 * kLanes);
    }
  }
}

// One stride of a block's codes, made unsigned as they are read.
template <WeightForm kForm>
class PackedStride {
 public:
  HWY_INLINE PackedStride(const uint8_t* block, int64_t stride)
      : low_(StrideOf<kCodesLow>(block, stride)), high_(StrideOf<kCodesHigh>(block, stride)) {}

  HWY_INLINE U8 Quad(int quad, int v) const {
    const U8 codes = LoadQuad<kForm.code_bits>(low_, high_, quad, v);
    return kForm.code_bits == 8 ? codes ^ hn::Set(kU8, 0x80) : codes;
  }

 private:
  template <Plane kPlane>
  static HWY_INLINE const uint8_t* StrideOf(const uint8_t* block, int64_t stride) {
    constexpr int kWords = BlockShape(kForm).planes[kPlane].field_bits * kStrideColumns / 32;
    return PlaneOf<kForm, kPlane>(block) + stride * kWords * kPanelWordBytes;
  }

  const uint8_t* low_;
  const uint8_t* high_;
};

constexpr int UnsignedZeroPoint(const WeightForm& form) {
  return form.code_bits == 8 ? 128 : form.zero_point;
}

// The same codes as whole bytes, for many tokens to share.
class UnpackedStride {
 public:
  template <WeightForm kForm>
  HWY_INLINE void Unpack(const PackedStride<kForm>& packed) {
    LLMC_UNROLL for (int quad = 0; quad < kStrideQuads; ++quad) {
      LLMC_UNROLL for (int v = 0; v < kPanelVectors; ++v) quads_[quad][v] = packed.Quad(quad, v);
    }
  }

  HWY_INLINE U8 Quad(int quad, int v) const { return Pinned(quads_[quad][v]); }

 private:
  U8 quads_[kStrideQuads][kPanelVectors];
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
