#include "runtime/cpu/kernels/softmax_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/softmax_sums.cc"
#include "hwy/foreach_target.h"
// This must follow it.
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

// Calls visit(a vector of logits). The last is padded with minus infinity.
HWY_INLINE void ForEachVector(absl::Span<const float> logits, const auto& visit) {
  size_t i = 0;
  for (; i + kLanes <= logits.size(); i += kLanes) visit(hn::LoadU(kF32, logits.data() + i));
  visit(hn::LoadNOr(hn::Neg(hn::Inf(kF32)), kF32, logits.data() + i, logits.size() - i));
}

float FindHighest(absl::Span<const float> logits) {
  F32 highest = hn::Set(kF32, logits.front());
  ForEachVector(logits, [&](F32 x) HWY_ATTR { highest = hn::Max(highest, x); });
  return hn::ReduceMax(kF32, highest);
}

float AddWeights(absl::Span<const float> logits, float highest, float sharpness) {
  F32 sum = hn::Zero(kF32);
  ForEachVector(logits, [&](F32 x) HWY_ATTR {
    sum += Exp((x - hn::Set(kF32, highest)) * hn::Set(kF32, sharpness));
  });
  return hn::ReduceSum(kF32, sum);
}

}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace llmc::cpu {

HWY_EXPORT(AddWeights);
HWY_EXPORT(FindHighest);

float Highest(absl::Span<const float> logits) { return HWY_DYNAMIC_DISPATCH(FindHighest)(logits); }

float SumOfWeights(absl::Span<const float> logits, float highest, float sharpness) {
  return HWY_DYNAMIC_DISPATCH(AddWeights)(logits, highest, sharpness);
}

}  // namespace llmc::cpu
#endif
