#include "runtime/cpu/kernels/peak.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/peak.cc"
#include "hwy/foreach_target.h"
// These must follow it.
#include "runtime/cpu/kernels/integer_tile-inl.h"
#include "runtime/cpu/kernels/matrix_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

// Calls add(a row of sums) on enough rows to hide its latency. Returns the lanes that it was given.
template <class V, int kRows, class Add>
HWY_INLINE int64_t Repeat(const Add& add) {
  constexpr int kRepeats = 1 << 20;
  V sums[kRows][kBandVectors];
  Clear(sums);
  for (int i = 0; i < kRepeats; ++i) {
    LLMC_UNROLL for (int row = 0; row < kRows; ++row) add(sums[row]);
  }
  return int64_t{kRepeats} * kRows * kBandVectors * kLanes;
}

int64_t RunBareLoop(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::kInt8) {
    U8 weights[kBandVectors];
    for (U8& codes : weights) codes = Pinned(hn::Set(kU8, 1));
    I8 values = hn::Zero(kI8);
    return 4 * Repeat<Sum, kIntegerTileTokens>([&](Sum(&sums)[kBandVectors]) HWY_ATTR {
             values = Pinned(values);
             AddQuad(weights, values, /*starts=*/false, sums);
           });
  }
  constexpr int kRows = kRegisters * 3 / 4 / kBandVectors;
  F32 factor = hn::Zero(kF32);
  const auto repeat = [&](auto mul_add) HWY_ATTR {
    return Repeat<F32, kRows>([&](F32(&sums)[kBandVectors]) HWY_ATTR {
      LLMC_UNROLL for (F32& sum : sums) {
        factor = Pinned(factor);
        sum = Pinned(mul_add(sum));
      }
    });
  };
  if (arithmetic == Arithmetic::kBf16) {
    return 2 * repeat([&](F32 sum) HWY_ATTR { return MulAddBf16Pairs(factor, factor, sum); });
  }
  return repeat([&](F32 sum) HWY_ATTR { return hn::MulAdd(factor, factor, sum); });
}

bool HasBf16Dot() { return HWY_NATIVE_DOT_BF16; }

}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace llmc::cpu {

HWY_EXPORT(HasBf16Dot);
HWY_EXPORT(RunBareLoop);

std::string_view ArithmeticName(Arithmetic arithmetic) {
  constexpr std::string_view kNames[] = {"int8", "bf16", "f32"};
  return kNames[static_cast<int>(arithmetic)];
}

Arithmetic ArithmeticOf(const WeightForm& form) {
  if (KernelFormOf(form).coded()) return Arithmetic::kInt8;
  return form == kBf16Form && HWY_DYNAMIC_DISPATCH(HasBf16Dot)() ? Arithmetic::kBf16
                                                                 : Arithmetic::kF32;
}

int64_t MultiplyAtPeak(Arithmetic arithmetic) {
  return HWY_DYNAMIC_DISPATCH(RunBareLoop)(arithmetic);
}

}  // namespace llmc::cpu
#endif
