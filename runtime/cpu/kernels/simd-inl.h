// What all the microkernels share. Highway includes this once for each instruction set.
#if defined(LLMC_RUNTIME_CPU_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_SIMD_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_SIMD_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_SIMD_INL_H
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "hwy/cache_control.h"
#include "hwy/contrib/math/fast_math-inl.h"
#include "hwy/highway.h"
#include "runtime/cpu/cache_line.h"

// For loops over the registers of a tile, whose counts are constants.
#define LLMC_UNROLL HWY_UNROLL(32)

// For a class that holds vectors. GCC would compile an implicit one for the wrong instruction set.
#define LLMC_DEFAULT_CONSTRUCTOR(Class) \
  HWY_INLINE Class() {}

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kF32;
inline constexpr hn::ScalableTag<int32_t> kI32;
inline constexpr hn::ScalableTag<int16_t> kI16;
inline constexpr hn::ScalableTag<int8_t> kI8;
inline constexpr hn::ScalableTag<uint8_t> kU8;
inline constexpr hn::ScalableTag<hwy::bfloat16_t> kBf16;
// For work within a head, whose size is only known to be a multiple of 8.
inline constexpr hn::CappedTag<float, 8> kHeadF32;

using F32 = hn::Vec<decltype(kF32)>;
using I32 = hn::Vec<decltype(kI32)>;
using I16 = hn::Vec<decltype(kI16)>;
using I8 = hn::Vec<decltype(kI8)>;
using U8 = hn::Vec<decltype(kU8)>;

inline constexpr int kLanes = hn::MaxLanes(kF32);
inline constexpr int kHeadLanes = hn::MaxLanes(kHeadF32);
inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

// Fixes the point at which a value is computed. GCC would otherwise reorder a tile's sums
// until they no longer fit in registers.
template <class V>
HWY_INLINE V Pinned(V vector) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(vector.raw));
#elif HWY_TARGET_IS_NEON
  asm volatile("" : "+w"(vector.raw));
#endif
  return vector;
}

template <class V, int kRows, int kVectors>
HWY_INLINE void Clear(V (&tile)[kRows][kVectors]) {
  LLMC_UNROLL for (int row = 0; row < kRows; ++row) {
    LLMC_UNROLL for (int v = 0; v < kVectors; ++v) tile[row][v] = hn::Zero(hn::DFromV<V>());
  }
}

// Adds to each lane of `total` the products of its two halves of `a` and of `b`.
HWY_INLINE I32 AddPairProducts(I32 total, I16 a, I16 b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  I32 unused = hn::Zero(kI32);
  return hn::ReorderWidenMulAccumulate(kI32, a, b, total, unused);
#else
  return total + hn::WidenMulPairwiseAdd(kI32, a, b);
#endif
}

// Folds kCount vectors into one, in which each has an equal run of lanes. Folding many together
// takes far fewer shuffles than reducing each by itself.
template <int kCount>
HWY_INLINE auto Fold(const auto& vector_at, const auto& combine, int first) {
  if constexpr (kCount == 1) {
    return vector_at(first);
  } else {
    const auto a = Fold<kCount / 2>(vector_at, combine, first);
    const auto b = Fold<kCount / 2>(vector_at, combine, first + kCount / 2);
    const hn::DFromV<decltype(a)> d;
    return combine(hn::ConcatEven(d, b, a), hn::ConcatOdd(d, b, a));
  }
}

// Lane i combines all the lanes of vector_at(i), for i below kCount, which divides kLanes.
template <int kCount>
HWY_INLINE auto ReduceEach(const auto& vector_at, const auto& combine) {
  auto folded = Fold<kCount>(vector_at, combine, 0);
  const hn::DFromV<decltype(folded)> d;
  LLMC_UNROLL for (int count = kCount; count < kLanes; count *= 2) {
    folded = combine(hn::ConcatEven(d, folded, folded), hn::ConcatOdd(d, folded, folded));
  }
  return folded;
}

// Combines the lanes of each of kCount vectors.
template <int kCount, class T>
HWY_INLINE void StoreReduced(const auto& vector_at, const auto& combine, T* out) {
  constexpr int kAtOnce = std::min(kCount, kLanes);
  LLMC_UNROLL for (int first = 0; first < kCount; first += kAtOnce) {
    const auto reduced =
        ReduceEach<kAtOnce>([&](int i) HWY_ATTR { return vector_at(first + i); }, combine);
    const hn::CappedTag<T, kAtOnce> d;
    hn::StoreU(hn::ResizeBitCast(d, reduced), d, out + first);
  }
}

inline constexpr auto kAdd = [](auto a, auto b) HWY_ATTR { return a + b; };
inline constexpr auto kMax = [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); };

// Within 7e-6 of the exact value up to 88, and exactly 0 from -88 down.
HWY_INLINE F32 Exp(F32 x) { return hn::FastExp</*kHandleSubnormals=*/false>(kF32, x); }

template <class D>
HWY_INLINE hn::Vec<D> LoadF16(D d, const void* values) {
  const hn::Rebind<hwy::float16_t, D> halves;
  return hn::PromoteTo(d, hn::LoadU(halves, static_cast<const hwy::float16_t*>(values)));
}

template <int kBytes>
HWY_INLINE void PrefetchBytes(const void* first) {
  LLMC_UNROLL for (int offset = 0; offset < kBytes; offset += kCacheLine) {
    hwy::Prefetch(static_cast<const uint8_t*>(first) + offset);
  }
}

// Covers [first, end) by calling visit(first, size) with constant sizes of at most kSize.
template <int kSize, class Visit>
HWY_INLINE void ForEachTile(int first, int end, const Visit& visit) {
  for (; first + kSize <= end; first += kSize) visit(first, std::integral_constant<int, kSize>());
  if constexpr (kSize > 1) {
    if (first < end) ForEachTile<kSize - 1>(first, end, visit);
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
