// Rounds activations to the int8 slabs that coded weights multiply.
#if defined(LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_QUANTIZE_INL_H
#endif

#include <algorithm>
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

// For the activations that share a 16-bit sum on AVX2, the larger of the total of the positive ones
// and that of the negative ones. Of every four columns, the first two share one and the last two
// another. `sum` and `magnitude` are lane-wise totals.
HWY_INLINE F32 Reach(F32 sum, F32 magnitude) {
  const auto shared_total = [](F32 lanes) HWY_ATTR {
    const F32 pairs = lanes + hn::Reverse2(kF32, lanes);
    return pairs + hn::ReverseBlocks(kF32, pairs);
  };
  return hn::Set(kF32, 0.5F) * (shared_total(magnitude) + hn::Abs(shared_total(sum)));
}

// The magnitude that kMaxCode stands for, in a block of the form's size. It is the largest value's,
// except in the rare block whose sums would then overflow.
template <WeightForm kForm>
HWY_INLINE float BlockMagnitude(const float* values) {
  constexpr int kSharing = kForm.group_size / 2;
  constexpr float kLimit = NarrowSumLimit(kForm.code_bits, kSharing);
  F32 largest = hn::Zero(kF32);
  for (int group = 0; group < kForm.block_size; group += kForm.group_size) {
    F32 sum = hn::Zero(kF32);
    F32 magnitude = hn::Zero(kF32);
    LLMC_UNROLL for (int k = 0; k < kForm.group_size; k += kLanes) {
      const F32 x = hn::LoadU(kF32, values + group + k);
      largest = hn::Max(largest, hn::Abs(x));
      sum += x;
      magnitude += hn::Abs(x);
    }
    if constexpr (kNarrowSums && kSharing * kMaxCode > kLimit) {
      largest = hn::Max(largest, Reach(sum, magnitude) * hn::Set(kF32, kMaxCode / kLimit));
    }
  }
  return std::max(hn::ReduceMax(kF32, largest), kMinMagnitude);
}

HWY_INLINE I32 StoreCodes(F32 scaled, int8_t* out) {
  const hn::Rebind<int8_t, decltype(kI32)> bytes;
  const I32 codes = hn::NearestInt(scaled);
  hn::StoreU(hn::DemoteTo(bytes, codes), bytes, out);
  return codes;
}

// Returns the sum of the codes.
template <int kCount>
HWY_INLINE int32_t QuantizeGroup(const float* values, float magnitude, int8_t* codes) {
  const F32 inverse_scale = hn::Set(kF32, kMaxCode / magnitude);
  I32 sum = hn::Zero(kI32);
  LLMC_UNROLL for (int k = 0; k < kCount; k += kLanes) {
    sum += StoreCodes(hn::LoadU(kF32, values + k) * inverse_scale, codes + k);
  }
  return hn::ReduceSum(kI32, sum);
}

template <WeightForm kForm>
void Quantize(const float* values, int strides, StrideScaledSlab& slab) {
  static_assert(!kForm.has_min || UnsignedZeroPoint(kForm) == 0);
  constexpr int kOffsetFactor = kForm.has_min ? -1 : -UnsignedZeroPoint(kForm);
  for (int stride = 0; stride < strides; ++stride, values += kStrideColumns) {
    const float magnitude = BlockMagnitude<kForm>(values);
    const int32_t sum =
        QuantizeGroup<kStrideColumns>(values, magnitude, &slab.codes[stride * kStrideColumns]);
    slab.scales[stride] = magnitude * (1 / kMaxCode);
    slab.offsets[stride] = slab.scales[stride] * static_cast<float>(kOffsetFactor * sum);
  }
}

template <WeightForm kForm>
void Quantize(const float* values, SlabScaledSlab& slab) {
  const float magnitude = BlockMagnitude<kForm>(values);
  slab.scale = magnitude * (1 / kMaxCode);
  for (int group = 0; group < kSlabColumns / kForm.group_size; ++group) {
    const int first = group * kForm.group_size;
    const int place = (group & ~3) | (group & 1) << 1 | (group & 2) >> 1;
    slab.group_sums[place] = static_cast<int16_t>(
        QuantizeGroup<kForm.group_size>(values + first, magnitude, &slab.codes[first]));
  }
}

// On AVX2 alone, where a vector is the eight columns of two multipliers.
template <WeightForm kForm>
void Quantize(const float* values, int strides, FinelyScaledSlab& slab) {
  constexpr int kVectors = kStrideColumns / kLanes;
  constexpr float kLimit = NarrowSumLimit(kForm.code_bits, 4);
  // A stride's eight 16-bit sums, each times a multiplier, must fit in 32 bits.
  constexpr float kMaxMultiplier = 4096;
  for (int stride = 0; stride < strides; ++stride, values += kStrideColumns) {
    F32 reach[kVectors];
    F32 largest = hn::Zero(kF32);
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      const F32 x = hn::LoadU(kF32, values + v * kLanes);
      reach[v] = Reach(x, hn::Abs(x));
      largest = hn::Max(largest, reach[v]);
    }
    const float unit = std::max(hn::ReduceMax(kF32, largest), kMinMagnitude) / kMaxMultiplier;
    const F32 inverse_unit = hn::Set(kF32, 1 / unit);
    I32 sum = hn::Zero(kI32);
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) {
      // Rounded up, and at least 1.
      const I32 multipliers =
          hn::NearestInt(hn::MulAdd(reach[v], inverse_unit, hn::Set(kF32, 0.6F)));
      const F32 inverse_scales =
          inverse_unit * hn::Set(kF32, kLimit) / hn::ConvertTo(kF32, multipliers);
      const int column = stride * kStrideColumns + v * kLanes;
      sum += multipliers *
             StoreCodes(hn::LoadU(kF32, values + v * kLanes) * inverse_scales, &slab.codes[column]);
      slab.multipliers[column / 4] = static_cast<int16_t>(hn::GetLane(multipliers));
      slab.multipliers[column / 4 + 1] = static_cast<int16_t>(hn::ExtractLane(multipliers, 2));
    }
    slab.scales[stride] = unit * (1 / kLimit);
    slab.offsets[stride] = slab.scales[stride] * -UnsignedZeroPoint(kForm) *
                           static_cast<float>(hn::ReduceSum(kI32, sum));
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
