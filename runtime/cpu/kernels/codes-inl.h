// Reads the planes of a band of coded weights.
#if defined(LLMC_RUNTIME_CPU_KERNELS_CODES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_CODES_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_CODES_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_CODES_INL_H
#endif

#include "runtime/cpu/kernels/band-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr int kStrideQuads = kStrideColumns / 4;

// x86 multiplies unsigned bytes by signed ones, so there 8-bit codes get a zero point too.
constexpr int DotZeroPoint(const WeightForm& form) {
  return form.code_bits == 8 && HWY_ARCH_X86 ? 128 : form.zero_point;
}

// Where a stride's part of a plane starts in a slab. Planes of scales have one part for each block.
template <WeightForm kForm, Plane kPlane>
HWY_INLINE int64_t PlaneOffset(int64_t stride) {
  constexpr PlaneShape kShape = BlockShape(kForm).planes[kPlane];
  constexpr int kStep = kForm.block_size == kStrideColumns
                            ? kPanelStrideBytes<kForm>
                            : kShape.block_bytes * kPanelRows / kSlabStrides;
  return kShape.preceding_bytes * kPanelRows + stride * kStep;
}

// Moves quad `quad` of a plane of kBits-bit fields to bit kTo of each byte, and clears the rest.
template <int kBits, int kTo>
HWY_INLINE U8 LoadQuadBits(Band band, int64_t plane, int quad, int v) {
  constexpr int kQuadsPerWord = 8 / kBits;
  const hn::ScalableTag<uint16_t> u16;
  auto words = hn::BitCast(u16, band.Words(plane + quad / kQuadsPerWord * kPanelWordBytes, v));
  const int from = quad % kQuadsPerWord * kBits;
  if (from > kTo) words = hn::ShiftRightSame(words, from - kTo);
  if (from < kTo) words = hn::ShiftLeftSame(words, kTo - from);
  return hn::BitCast(kU8, words) & hn::Set(kU8, ((1 << kBits) - 1) << kTo);
}

// Four consecutive kBits-bit fields of each row, as bytes. `quad` must fold to a constant.
template <int kBits>
HWY_INLINE U8 LoadQuad(Band band, int64_t low, int64_t high, int quad, int v) {
  if constexpr (kBits == 8) {
    return band.Words(low + quad * kPanelWordBytes, v);
  } else if constexpr (kBits == 4) {
    return LoadQuadBits<4, 0>(band, low, quad, v);
  } else {
    return LoadQuadBits<4, 0>(band, low, quad, v) | LoadQuadBits<kBits - 4, 4>(band, high, quad, v);
  }
}

struct BlockScale {
  LLMC_DEFAULT_CONSTRUCTOR(BlockScale)
  HWY_INLINE BlockScale(F32 scale, F32 min) : scale(scale), min(min) {}

  F32 scale;
  F32 min;  // Only if the form has one.
};

// Of the block that starts at `stride`.
template <WeightForm kForm>
HWY_INLINE BlockScale LoadBlockScale(Band band, int64_t stride, int v) {
  const int64_t plane = PlaneOffset<kForm, kBlockScales>(stride);
  if constexpr (!kForm.has_min) return {LoadF16(kF32, band.Units<2>(plane, v)), hn::Zero(kF32)};
  const hn::Rebind<hwy::float16_t, decltype(kF32)> f16;
  const hn::RebindToUnsigned<decltype(f16)> half;
  const auto pairs = hn::BitCast(hn::Twice<decltype(half)>(), band.Words(plane, v));
  const auto lower = hn::LowerHalf(half, pairs);
  const auto upper = hn::UpperHalf(half, pairs);
  return {hn::PromoteTo(kF32, hn::BitCast(f16, hn::ConcatEven(half, upper, lower))),
          hn::PromoteTo(kF32, hn::BitCast(f16, hn::ConcatOdd(half, upper, lower)))};
}

// A band's codes, decoded in registers as they are read.
template <WeightForm kForm>
struct PackedCodes {
  HWY_INLINE U8 Quad(int64_t stride, int quad, int v) const {
    const U8 codes = LoadQuad<kForm.code_bits>(band, PlaneOffset<kForm, kCodesLow>(stride),
                                               PlaneOffset<kForm, kCodesHigh>(stride), quad, v);
    return DotZeroPoint(kForm) == kForm.zero_point ? codes : codes ^ hn::Set(kU8, 0x80);
  }

  Band band;
};

// The same codes as whole bytes, for many tiles to share.
template <WeightForm kForm>
class UnpackedCodes {
 public:
  LLMC_DEFAULT_CONSTRUCTOR(UnpackedCodes)

  HWY_INLINE void Load(Band band, int strides) {
    const PackedCodes<kForm> packed{band};
    for (int64_t stride = 0; stride < strides; ++stride) {
      LLMC_UNROLL for (int quad = 0; quad < kStrideQuads; ++quad) {
        LLMC_UNROLL for (int v = 0; v < kBandVectors; ++v) {
          quads_[stride][quad][v] = packed.Quad(stride, quad, v);
        }
      }
    }
  }

  HWY_INLINE U8 Quad(int64_t stride, int quad, int v) const {
    return Pinned(quads_[stride][quad][v]);
  }

 private:
  U8 quads_[kSlabStrides][kStrideQuads][kBandVectors];
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
