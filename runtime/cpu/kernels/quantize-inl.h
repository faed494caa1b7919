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

#include "runtime/cpu/kernels/integer_tile-inl.h"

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
HWY_INLINE F32 Reach(F32 sum, F32 magnitude) {
  return hn::Set(kF32, 0.5F) * (magnitude + hn::Abs(sum));
}

// Adds up the lanes whose columns share a 16-bit sum. On AVX2, of every four columns, the first two
// share one and the last two another.
HWY_INLINE F32 SharedTotals(F32 lanes) {
  if constexpr (!kNarrowSums) return hn::SumOfLanes(kF32, lanes);
  const F32 pairs = lanes + hn::Reverse2(kF32, lanes);
  return pairs + hn::ReverseBlocks(kF32, pairs);
}

// The magnitude that kMaxCode stands for, among kCount values. It is the largest one's, except in
// the rare case that a group's sums would then overflow.
template <WeightForm kForm, int kCount = kForm.block_size>
HWY_INLINE float BlockMagnitude(const float* values) {
  constexpr bool kIsShort = kNarrowSums || (kShortGroupSums && kForm.group_scale_bits != 0);
  constexpr int kSharing = kForm.group_size / (kNarrowSums ? 2 : 1);
  constexpr float kLimit = NarrowSumLimit(kForm.code_bits, kSharing);
  F32 largest = hn::Zero(kF32);
  for (int group = 0; group < kCount; group += kForm.group_size) {
    F32 sum = hn::Zero(kF32);
    F32 magnitude = hn::Zero(kF32);
    LLMC_UNROLL for (int k = 0; k < kForm.group_size; k += kLanes) {
      const F32 x = hn::LoadU(kF32, values + group + k);
      largest = hn::Max(largest, hn::Abs(x));
      sum += x;
      magnitude += hn::Abs(x);
    }
    if constexpr (kIsShort && kSharing * kMaxCode > kLimit) {
      const F32 reach = Reach(SharedTotals(sum), SharedTotals(magnitude));
      largest = hn::Max(largest, reach * hn::Set(kF32, kMaxCode / kLimit));
    }
  }
  return std::max(hn::ReduceMax(kF32, largest), kMinMagnitude);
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
HWY_INLINE int32_t SumOf(const I32* vectors) {
  I32 sum = vectors[0];
  LLMC_UNROLL for (int v = 1; v < kCount; ++v) sum += vectors[v];
  return hn::ReduceSum(kI32, sum);
}

// Scales are found in a loop of their own, so that their long dependency chains overlap.
template <WeightForm kForm>
void Quantize(const float* values, int strides, StrideScaledSlab& slab) {
  static_assert(!kForm.has_min || DotZeroPoint(kForm) == 0);
  constexpr int kOffsetFactor = kForm.has_min ? -1 : -DotZeroPoint(kForm);
  float inverse_scales[kSlabStrides];
  for (int stride = 0; stride < strides; ++stride) {
    const float magnitude = BlockMagnitude<kForm>(values + stride * kStrideColumns);
    slab.scales[stride] = magnitude * (1 / kMaxCode);
    inverse_scales[stride] = kMaxCode / magnitude;
  }
  for (int stride = 0; stride < strides; ++stride) {
    const int column = stride * kStrideColumns;
    const auto inverse_scale = [&](int) HWY_ATTR { return hn::Set(kF32, inverse_scales[stride]); };
    I32 codes[kStrideVectors];
    RoundStride(values + column, inverse_scale, codes, &slab.codes[column]);
    slab.offsets[stride] =
        slab.scales[stride] * static_cast<float>(kOffsetFactor * SumOf<kStrideVectors>(codes));
  }
}

// Rounds each group's values times inverse_scale(group), and records the sum of its codes times
// multiplier(group).
template <WeightForm kForm, class InverseScale, class Multiplier>
HWY_INLINE void RoundGroups(const float* values, const InverseScale& inverse_scale,
                            const Multiplier& multiplier, SlabScaledSlab& slab) {
  constexpr int kGroupVectors = kForm.group_size / kLanes;
  for (int column = 0, group = 0; column < kSlabColumns; column += kStrideColumns) {
    const auto for_vector = [&](int v) HWY_ATTR {
      return hn::Set(kF32, inverse_scale(group + v / kGroupVectors));
    };
    I32 codes[kStrideVectors];
    RoundStride(values + column, for_vector, codes, &slab.codes[column]);
    LLMC_UNROLL for (int v = 0; v < kStrideVectors; v += kGroupVectors, ++group) {
      const int place = (group & ~3) | (group & 1) << 1 | (group & 2) >> 1;
      slab.group_sums[place] =
          static_cast<int16_t>(multiplier(group) * SumOf<kGroupVectors>(codes + v));
    }
  }
}

template <WeightForm kForm>
void Quantize(const float* values, SlabScaledSlab& slab) {
  const float magnitude = BlockMagnitude<kForm>(values);
  slab.scale = magnitude * (1 / kMaxCode);
  RoundGroups<kForm>(
      values, [&](int) { return kMaxCode / magnitude; }, [](int) { return 1; }, slab);
}

template <WeightForm kForm>
void Quantize(const float* values, GroupScaledSlab& slab) {
  constexpr int kGroups = kSlabColumns / kForm.group_size;
  // With more, a group's sum would not fit in 16 bits, nor a slab's products in 32.
  constexpr float kMaxMultiplier = 16;
  float magnitudes[kGroups];
  for (int group = 0; group < kGroups; ++group) {
    magnitudes[group] = BlockMagnitude<kForm, kForm.group_size>(values + group * kForm.group_size);
  }
  const float unit = std::ranges::max(magnitudes) / kMaxMultiplier;
  slab.scale = unit * (1 / kMaxCode);
  int multipliers[kGroups];
  for (int group = 0; group < kGroups; ++group) {
    const float ratio = std::min(kMaxMultiplier, std::ceil(magnitudes[group] / unit));
    multipliers[group] = std::max(1, static_cast<int>(ratio));
    const int upper = multipliers[PairsGroups(kForm) ? group & ~1 : group];
    slab.multipliers[group] = multipliers[group] | (kShortGroupSums ? upper << 16 : 0);
  }
  RoundGroups<kForm>(
      values, [&](int group) { return kMaxCode / (unit * static_cast<float>(multipliers[group])); },
      [&](int group) { return multipliers[group]; }, slab);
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
                           static_cast<float>(SumOf<kStrideVectors>(codes));
  }
}
#endif

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
