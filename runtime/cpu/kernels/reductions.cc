#include "runtime/cpu/kernels/reductions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/reductions.cc"
#include "hwy/foreach_target.h"
// This must follow it.
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

// Calls visit(a vector of values). The last is padded.
HWY_INLINE void ForEachVector(absl::Span<const float> values, float padding, const auto& visit) {
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) visit(hn::LoadU(kF32, values.data() + i));
  visit(hn::LoadNOr(hn::Set(kF32, padding), kF32, values.data() + i, values.size() - i));
}

// Only an all-ones exponent carries into the sign bit.
bool CheckFinite(absl::Span<const float> values) {
  I32 carries = hn::Zero(kI32);
  ForEachVector(values, 0, [&](F32 x) HWY_ATTR {
    carries |= (hn::BitCast(kI32, x) & hn::Set(kI32, 0x7F800000)) + hn::Set(kI32, 0x00800000);
  });
  return hn::AllFalse(kI32, hn::IsNegative(carries));
}

float FindHighest(absl::Span<const float> logits) {
  F32 highest = hn::Set(kF32, logits.front());
  ForEachVector(logits, -INFINITY, [&](F32 x) HWY_ATTR { highest = hn::Max(highest, x); });
  return hn::ReduceMax(kF32, highest);
}

float AddWeights(absl::Span<const float> logits, float highest, float sharpness, float floor) {
  F32 sum = hn::Zero(kF32);
  ForEachVector(logits, -INFINITY, [&](F32 x) HWY_ATTR {
    const F32 weights = Exp((x - hn::Set(kF32, highest)) * hn::Set(kF32, sharpness));
    sum += hn::IfThenElseZero(x > hn::Set(kF32, floor), weights);
  });
  return hn::ReduceSum(kF32, sum);
}

}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace llmc::cpu {

HWY_EXPORT(AddWeights);
HWY_EXPORT(CheckFinite);
HWY_EXPORT(FindHighest);

bool AllFinite(absl::Span<const float> values) { return HWY_DYNAMIC_DISPATCH(CheckFinite)(values); }

float Highest(absl::Span<const float> logits) { return HWY_DYNAMIC_DISPATCH(FindHighest)(logits); }

float SumOfWeights(absl::Span<const float> logits, float highest, float sharpness, float floor) {
  return HWY_DYNAMIC_DISPATCH(AddWeights)(logits, highest, sharpness, floor);
}

}  // namespace llmc::cpu
#endif
