#include "runtime/cpu/kernels/elementwise.h"

#include <cmath>
#include <numbers>

#include "base/float16.h"
#include "runtime/plan/step.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/elementwise.cc"
#include "hwy/foreach_target.h"
// This must follow it.
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

template <class Function, class... Inputs>
HWY_INLINE void Map(Tile tile, TileOutput out, const Function& function, Inputs... inputs) {
  for (int row = 0; row < tile.rows; ++row) {
    for (int i = 0; i < tile.columns; i += kLanes) {
      hn::StoreU(function(hn::LoadU(kF32, inputs[row] + i)...), kF32, out[row] + i);
    }
  }
}

void Add(const Tile& tile, TileInput a, TileInput b, TileOutput out) {
  Map(tile, out, [](F32 x, F32 y) HWY_ATTR { return x + y; }, a, b);
}

void Multiply(const Tile& tile, TileInput a, TileInput b, TileOutput out) {
  Map(tile, out, [](F32 x, F32 y) HWY_ATTR { return x * y; }, a, b);
}

// x / (1 + exp(exponent))
HWY_INLINE F32 Gate(F32 x, F32 exponent) {
  return x / (hn::Set(kF32, 1) + Exp(hn::Min(exponent, hn::Set(kF32, 87))));
}

void Silu(const Tile& tile, TileInput a, TileOutput out) {
  Map(tile, out, [](F32 x) HWY_ATTR { return Gate(x, hn::Neg(x)); }, a);
}

// (1 + tanh(u)) / 2 is the logistic function of 2u.
void GeluTanh(const Tile& tile, TileInput a, TileOutput out) {
  constexpr float kLinear = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr float kCubic = kLinear * 0.044715F;
  const auto gelu = [](F32 x) HWY_ATTR {
    return Gate(x, x * hn::MulAdd(x * x, hn::Set(kF32, kCubic), hn::Set(kF32, kLinear)));
  };
  Map(tile, out, gelu, a);
}

// Calls visit(row, column in the tile, head, dimension) for each vector of kHeadLanes.
template <class Visit>
HWY_INLINE void ForEachHeadVector(Tile tile, int head_size, const Visit& visit) {
  const int first_head = static_cast<int>(tile.first_column / head_size);
  const int first_dimension = static_cast<int>(tile.first_column % head_size);
  for (int row = 0; row < tile.rows; ++row) {
    int head = first_head;
    int dimension = first_dimension;
    for (int i = 0; i < tile.columns; i += kHeadLanes) {
      visit(row, i, head, dimension);
      dimension += kHeadLanes;
      if (dimension == head_size) {
        dimension = 0;
        ++head;
      }
    }
  }
}

void Rope(const Tile& tile, TileInput a, TileInput rotations, TileOutput out) {
  const auto rotate = [=](int row, int i, int /*head*/, int dimension) HWY_ATTR {
    const auto pairs = hn::LoadU(kHeadF32, a[row] + i);
    const auto rotation = hn::LoadU(kHeadF32, rotations[row] + dimension);
    const auto crossed = hn::Reverse2(kHeadF32, pairs) * hn::DupOdd(rotation);
    hn::StoreU(hn::MulAddSub(pairs, hn::DupEven(rotation), crossed), kHeadF32, out[row] + i);
  };
  ForEachHeadVector(tile, static_cast<int>(rotations.stride), rotate);
}

void Copy(const Tile& tile, TileInput a, TileOutput out) {
  const int whole = tile.columns / kLanes * kLanes;
  Map(
      {tile.first_row, tile.rows, tile.first_column, whole}, out, [](F32 x) HWY_ATTR { return x; },
      a);
  if (whole == tile.columns) return;
  for (int row = 0; row < tile.rows; ++row) {
    hn::StoreN(hn::LoadU(kF32, a[row] + whole), kF32, out[row] + whole, tile.columns - whole);
  }
}

// A key keeps a NaN, so that an overflow reaches the tokens that follow. A value may not: the sums
// take in a few stale ones, under weights of zero.
template <bool kKeepsNan>
HWY_INLINE void StoreSaturated(const float* values, uint16_t* out) {
  const hn::Rebind<hwy::float16_t, decltype(kHeadF32)> halves;
  const auto limit = hn::Set(kHeadF32, kMaxF16);
  const auto given = hn::LoadU(kHeadF32, values);
  auto kept = hn::MaxNumber(hn::MinNumber(given, limit), hn::Neg(limit));
  if constexpr (kKeepsNan) kept = hn::IfThenElse(hn::IsNaN(given), given, kept);
  const hn::RebindToUnsigned<decltype(halves)> bits;
  hn::StoreU(hn::BitCast(bits, hn::DemoteTo(halves, kept)), bits, out);
}

HWY_INLINE uint16_t* HeadPageOf(const CacheSlots& out, int row, int head) {
  return out.cache +
         (out.slots[row] / kPageTokens * out.width + head * out.head_size) * kPageTokens;
}

void StoreKeys(const Tile& tile, TileInput a, const CacheSlots& out) {
  ForEachHeadVector(tile, out.head_size, [=](int row, int i, int head, int dimension) HWY_ATTR {
    uint16_t halves[kHeadLanes];
    StoreSaturated</*kKeepsNan=*/true>(a[row] + i, halves);
    uint16_t* first =
        HeadPageOf(out, row, head) + dimension * kPageTokens + out.slots[row] % kPageTokens;
    LLMC_UNROLL for (int lane = 0; lane < kHeadLanes; ++lane) {
      first[lane * kPageTokens] = halves[lane];
    }
  });
}

void StoreValues(const Tile& tile, TileInput a, const CacheSlots& out) {
  ForEachHeadVector(tile, out.head_size, [=](int row, int i, int head, int dimension) HWY_ATTR {
    const int position = out.slots[row] % kPageTokens;
    StoreSaturated</*kKeepsNan=*/false>(
        a[row] + i, HeadPageOf(out, row, head) + position * out.head_size + dimension);
  });
}

void RmsNorm(float* row, int width, float epsilon, const float* gain) {
  F32 squares = hn::Zero(kF32);
  for (int i = 0; i < width; i += kLanes) {
    const F32 x = hn::LoadU(kF32, row + i);
    squares = hn::MulAdd(x, x, squares);
  }
  const float mean_square = hn::ReduceSum(kF32, squares) / static_cast<float>(width);
  const F32 scale = hn::Set(kF32, 1 / std::sqrt(mean_square + epsilon));
  for (int i = 0; i < width; i += kLanes) {
    hn::StoreU(hn::LoadU(kF32, row + i) * scale * hn::LoadU(kF32, gain + i), kF32, row + i);
  }
}

void LayerNorm(float* row, int width, float epsilon, const float* gain, const float* bias) {
  F32 sum = hn::Zero(kF32);
  for (int i = 0; i < width; i += kLanes) sum += hn::LoadU(kF32, row + i);
  const F32 mean = hn::Set(kF32, hn::ReduceSum(kF32, sum) / static_cast<float>(width));
  for (int i = 0; i < width; i += kLanes) {
    const auto is_inside = hn::RebindMask(kF32, hn::Iota(kI32, i) < hn::Set(kI32, width));
    hn::StoreU(hn::IfThenElseZero(is_inside, hn::LoadU(kF32, row + i) - mean), kF32, row + i);
  }
  RmsNorm(row, width, epsilon, gain);
  Add({.rows = 1, .columns = width}, {row, 0}, {bias, 0}, {row, 0});
}

void Softmax(float* row, int width) {
  F32 max = hn::LoadU(kF32, row);
  for (int i = kLanes; i < width; i += kLanes) max = hn::Max(max, hn::LoadU(kF32, row + i));
  max = hn::MaxOfLanes(kF32, max);
  F32 sum = hn::Zero(kF32);
  for (int i = 0; i < width; i += kLanes) {
    const F32 weights = Exp(hn::LoadU(kF32, row + i) - max);
    hn::StoreU(weights, kF32, row + i);
    sum += weights;
  }
  const F32 scale = hn::Set(kF32, 1 / hn::ReduceSum(kF32, sum));
  for (int i = 0; i < width; i += kLanes) {
    hn::StoreU(hn::LoadU(kF32, row + i) * scale, kF32, row + i);
  }
}

const ElementwiseKernels* AllElementwiseKernels() {
  static constexpr ElementwiseKernels kKernels{Add,     Multiply,  Silu,      GeluTanh,
                                               Rope,    Copy,      StoreKeys, StoreValues,
                                               RmsNorm, LayerNorm, Softmax};
  return &kKernels;
}

}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace llmc::cpu {

HWY_EXPORT(AllElementwiseKernels);

const ElementwiseKernels& GetElementwiseKernels() {
  return *HWY_DYNAMIC_DISPATCH(AllElementwiseKernels)();
}

}  // namespace llmc::cpu
#endif
