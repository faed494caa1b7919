// Rounds activations to the int8 slabs that coded weights multiply.
#if defined(LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/cpu/kernels/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

inline constexpr float kMaxCode = 127;
// Keeps the inverse of a scale finite.
inline constexpr float kMinMagnitude = 1e-30F;

// The most that the positive codes, or the negative ones, of `count` activations may add up to
// before rounding, if their products with weight codes are to fit in 16 bits.
constexpr float NarrowSumLimit(int code_bits, int count) {
  const int limit = std::numeric_limits<int16_t>::max() / ((1 << code_bits) - 1);
  return static_cast<float>(limit) - 0.5F * static_cast<float>(count);
}

// The larger of the total of some activations' positive values and that of their negative ones.
template <class V>
HWY_INLINE V Reach(V sum, V magnitude) {
  return hn::Set(hn::DFromV<V>(), 0.5F) * (magnitude + hn::Abs(sum));
}

// Adds up the lanes whose columns share a narrow sum: of every four columns, the first two share
// one and the last two another.
HWY_INLINE F32 SharedTotals(F32 lanes) {
  const F32 pairs = lanes + hn::Reverse2(kF32, lanes);
  return pairs + hn::ReverseBlocks(kF32, pairs);
}

// Combines change(x) for the vectors x of a group.
template <int kSize>
HWY_INLINE F32 FoldGroup(const float* values, const auto& change, const auto& combine) {
  F32 result = change(hn::LoadU(kF32, values));
  LLMC_UNROLL for (int k = kLanes; k < kSize; k += kLanes) {
    result = combine(result, change(hn::LoadU(kF32, values + k)));
  }
  return result;
}

// For each group of a slab, the magnitude that kMaxCode could stand for. It is the largest value's,
// except in the rare case that the group's sums would then overflow. The groups past `count` repeat
// the last.
template <WeightForm kForm, int kGroups>
HWY_INLINE void FindMagnitudes(const float* values, int count, float (&magnitudes)[kGroups]) {
  constexpr int kSize = kForm.group_size;
  constexpr bool kIsShort = kNarrowSums || (kScalesShorts && kForm.group_scale_bits != 0);
  constexpr int kSharing = kSize / (kNarrowSums ? 2 : 1);
  constexpr float kLimit = NarrowSumLimit(kForm.code_bits, kSharing);
  constexpr bool kMayOverflow = kIsShort && kSharing * kMaxCode > kLimit;
  const auto fold = [&](int group, const auto& change, const auto& combine) HWY_ATTR {
    return FoldGroup<kSize>(values + std::min(group, count - 1) * kSize, change, combine);
  };
  const auto same = [](F32 x) HWY_ATTR { return x; };
  const auto absolute = [](F32 x) HWY_ATTR { return hn::Abs(x); };
  const auto largest = [&](int group) HWY_ATTR {
    const F32 lanes = hn::Max(fold(group, absolute, kMax), hn::Set(kF32, kMinMagnitude));
    if constexpr (!kMayOverflow || !kNarrowSums) return lanes;
    const F32 reach =
        Reach(SharedTotals(fold(group, same, kAdd)), SharedTotals(fold(group, absolute, kAdd)));
    return hn::Max(lanes, reach * hn::Set(kF32, kMaxCode / kLimit));
  };
  StoreReduced<kGroups>(largest, kMax, magnitudes);
  if constexpr (kMayOverflow && !kNarrowSums) {
    float sums[kGroups];
    float totals[kGroups];
    StoreReduced<kGroups>([&](int group) HWY_ATTR { return fold(group, same, kAdd); }, kAdd, sums);
    StoreReduced<kGroups>([&](int group) HWY_ATTR { return fold(group, absolute, kAdd); }, kAdd,
                          totals);
    const hn::CappedTag<float, kGroups> d;
    for (int i = 0; i < kGroups; i += hn::Lanes(d)) {
      const auto reach = Reach(hn::LoadU(d, sums + i), hn::LoadU(d, totals + i));
      hn::StoreU(hn::Max(hn::LoadU(d, magnitudes + i), reach * hn::Set(d, kMaxCode / kLimit)), d,
                 magnitudes + i);
    }
  }
}

inline constexpr int kStrideVectors = kStrideColumns / kLanes;

// Rounds a stride of values, the v-th vector of which is multiplied by inverse_scale(v).
template <class InverseScale>
HWY_INLINE void RoundStride(const float* values, const InverseScale& inverse_scale,
                            I32 (&codes)[kStrideVectors], int8_t* out) {
  LLMC_UNROLL for (int v = 0; v < kStrideVectors; ++v) {
    codes[v] = hn::NearestInt(hn::LoadU(kF32, values + v * kLanes) * inverse_scale(v));
  }
  const hn::Rebind<int8_t, decltype(kI16)> bytes;
  LLMC_UNROLL for (int v = 0; v < kStrideVectors; v += 2) {
    const I16 narrow = hn::OrderedDemote2To(kI16, codes[v], codes[v + 1]);
    hn::StoreU(hn::DemoteTo(bytes, narrow), bytes, out + v * kLanes);
  }
}

template <int kCount>
HWY_INLINE I32 SumOf(const I32* vectors) {
  I32 sum = vectors[0];
  LLMC_UNROLL for (int v = 1; v < kCount; ++v) sum += vectors[v];
  return sum;
}

// Rounds the first `count` groups, each to its own magnitude, and gives the sums of their codes.
template <WeightForm kForm, int kGroups>
HWY_INLINE void RoundGroups(const float* values, int count, const float (&magnitudes)[kGroups],
                            int8_t* out, int32_t (&sums)[kGroups]) {
  constexpr int kGroupVectors = kForm.group_size / kLanes;
  float factors[kGroups];
  for (int group = 0; group < kGroups; ++group) factors[group] = kMaxCode / magnitudes[group];
  I32 lanes[kGroups];
  for (int column = 0, group = 0; group < count; column += kStrideColumns) {
    const auto factor = [&](int v)
                            HWY_ATTR { return hn::Set(kF32, factors[group + v / kGroupVectors]); };
    I32 codes[kStrideVectors];
    RoundStride(values + column, factor, codes, out + column);
    LLMC_UNROLL for (int v = 0; v < kStrideVectors; v += kGroupVectors) {
      lanes[group++] = SumOf<kGroupVectors>(codes + v);
    }
  }
  StoreReduced<kGroups>([&](int group) HWY_ATTR { return lanes[std::min(group, count - 1)]; }, kAdd,
                        sums);
}

template <WeightForm kForm>
void Quantize(const float* values, int strides, StrideScaledSlab& slab) {
  static_assert(!kForm.has_min || DotZeroPoint(kForm) == 0);
  constexpr int kOffsetFactor = kForm.has_min ? -1 : -DotZeroPoint(kForm);
  float magnitudes[kSlabStrides];
  int32_t sums[kSlabStrides];
  FindMagnitudes<kForm>(values, strides, magnitudes);
  if constexpr (UsesWinograd(kForm)) FitForWinograd<kSlabStrides>(values, strides, magnitudes);
  RoundGroups<kForm>(values, strides, magnitudes, slab.codes, sums);
  for (int stride = 0; stride < kSlabStrides; ++stride) {
    slab.scales[stride] = magnitudes[stride] * (1 / kMaxCode);
    slab.offsets[stride] = slab.scales[stride] * static_cast<float>(kOffsetFactor * sums[stride]);
  }
}

template <int kGroups>
HWY_INLINE void StoreGroupSums(const int32_t (&sums)[kGroups], SlabScaledSlab& slab) {
  LLMC_UNROLL for (int group = 0; group < kGroups; ++group) {
    slab.group_sums[(group & ~3) | (group & 1) << 1 | (group & 2) >> 1] =
        static_cast<int16_t>(sums[group]);
  }
}

template <int kGroups>
HWY_INLINE float LargestOf(const float (&magnitudes)[kGroups]) {
  const hn::CappedTag<float, kGroups> d;
  auto largest = hn::LoadU(d, magnitudes);
  for (int i = hn::Lanes(d); i < kGroups; i += hn::Lanes(d))
    largest = hn::Max(largest, hn::LoadU(d, magnitudes + i));
  return hn::ReduceMax(d, largest);
}

template <WeightForm kForm>
void Quantize(const float* values, SlabScaledSlab& slab) {
  constexpr int kGroups = kSlabColumns / kForm.group_size;
  float magnitudes[kGroups];
  FindMagnitudes<kForm>(values, kGroups, magnitudes);
  std::ranges::fill(magnitudes, LargestOf(magnitudes));
  if constexpr (UsesWinograd(kForm))
    FitForWinograd</*kBlocks=*/1>(values, kSlabStrides, magnitudes);
  slab.scale = magnitudes[0] * (1 / kMaxCode);
  int32_t sums[kGroups];
  RoundGroups<kForm>(values, kGroups, magnitudes, slab.codes, sums);
  StoreGroupSums(sums, slab);
}

template <WeightForm kForm>
void Quantize(const float* values, GroupScaledSlab& slab) {
  constexpr int kGroups = kSlabColumns / kForm.group_size;
  // With more, a group's sum would not fit in 16 bits, nor a slab's products in 32.
  constexpr float kMaxMultiplier = 16;
  float magnitudes[kGroups];
  FindMagnitudes<kForm>(values, kGroups, magnitudes);
  const F32 unit = hn::Set(kF32, LargestOf(magnitudes) / kMaxMultiplier);
  slab.scale = hn::GetLane(unit) * (1 / kMaxCode);
  int32_t multipliers[kGroups];
  LLMC_UNROLL for (int i = 0; i < kGroups; i += kLanes) {
    const F32 ratio = hn::Clamp(hn::Ceil(hn::LoadU(kF32, magnitudes + i) / unit), hn::Set(kF32, 1),
                                hn::Set(kF32, kMaxMultiplier));
    hn::StoreU(ratio * unit, kF32, magnitudes + i);
    const I32 own = hn::ConvertTo(kI32, ratio);
    hn::StoreU(own, kI32, multipliers + i);
    const I32 upper = hn::ShiftLeft<16>(PairsGroups(kForm) ? hn::DupEven(own) : own);
    hn::StoreU(kScalesShorts ? own | upper : own, kI32, slab.multipliers + i);
  }
  int32_t sums[kGroups];
  RoundGroups<kForm>(values, kGroups, magnitudes, slab.codes, sums);
  for (int group = 0; group < kGroups; ++group) sums[group] *= multipliers[group];
  StoreGroupSums(sums, slab);
}

#if HWY_TARGET == HWY_AVX2
// For each of a stride's eight multipliers, the reach of the four activations that it scales.
HWY_INLINE F32 FineReaches(const float* values) {
  F32 sums[2];
  F32 magnitudes[2];
  LLMC_UNROLL for (int v = 0; v < 2; ++v) {
    const F32 near = hn::LoadU(kF32, values + v * kLanes);
    const F32 far = hn::LoadU(kF32, values + (v + 2) * kLanes);
    const F32 first_quads = hn::ConcatLowerLower(kF32, far, near);
    const F32 second_quads = hn::ConcatUpperUpper(kF32, far, near);
    sums[v] = first_quads + second_quads;
    magnitudes[v] = hn::Abs(first_quads) + hn::Abs(second_quads);
  }
  return Reach(hn::PairwiseAdd128(kF32, sums[0], sums[1]),
               hn::PairwiseAdd128(kF32, magnitudes[0], magnitudes[1]));
}

// Of a value for each multiplier, those for the columns of the stride's v-th vector.
template <class V>
HWY_INLINE V ForColumns(V by_multiplier, int v) {
  const I32 lanes = hn::Dup128VecFromValues(kI32, 2 * v, 2 * v, 2 * v + 1, 2 * v + 1);
  return hn::TableLookupLanes(by_multiplier, hn::IndicesFromVec(hn::DFromV<V>(), lanes));
}

template <WeightForm kForm>
void Quantize(const float* values, int strides, FinelyScaledSlab& slab) {
  constexpr float kLimit = NarrowSumLimit(kForm.code_bits, 4);
  // A stride's eight 16-bit sums, each times a multiplier, must fit in 32 bits.
  constexpr float kMaxMultiplier = 4096;
  F32 reaches[kSlabStrides];
  float largest[kSlabStrides];
  for (int stride = 0; stride < strides; ++stride) {
    reaches[stride] = FineReaches(values + stride * kStrideColumns);
    largest[stride] = std::max(hn::ReduceMax(kF32, reaches[stride]), kMinMagnitude);
  }
  I32 multipliers[kSlabStrides];
  F32 inverse_scales[kSlabStrides];
  for (int stride = 0; stride < strides; ++stride) {
    const F32 per_reach = hn::Set(kF32, kMaxMultiplier / largest[stride]);
    // Rounded up, and at least 1.
    multipliers[stride] =
        hn::NearestInt(hn::MulAdd(reaches[stride], per_reach, hn::Set(kF32, 0.6F)));
    inverse_scales[stride] =
        per_reach * hn::Set(kF32, kLimit) / hn::ConvertTo(kF32, multipliers[stride]);
    slab.scales[stride] = largest[stride] * (1 / (kMaxMultiplier * kLimit));
  }
  for (int stride = 0; stride < strides; ++stride) {
    const int column = stride * kStrideColumns;
    const hn::Half<decltype(kI16)> half;
    hn::StoreU(hn::DemoteTo(half, multipliers[stride]), half, &slab.multipliers[column / 4]);
    const auto inverse_scale = [&](int v)
                                   HWY_ATTR { return ForColumns(inverse_scales[stride], v); };
    I32 codes[kStrideVectors];
    RoundStride(values + column, inverse_scale, codes, &slab.codes[column]);
    LLMC_UNROLL for (int v = 0; v < kStrideVectors; ++v) {
      codes[v] *= ForColumns(multipliers[stride], v);
    }
    slab.offsets[stride] = slab.scales[stride] * -DotZeroPoint(kForm) *
                           static_cast<float>(hn::ReduceSum(kI32, SumOf<kStrideVectors>(codes)));
  }
}
#endif

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
