// The twins of mma.m16n8k16 and ldmatrix, with the layouts that the PTX manual gives them.
#include <array>

#include "base/float16.h"
#include "tests/runtime/cuda/stand_in/block.h"
#include "tests/runtime/cuda/stand_in/host_prelude.h"

namespace llmc::stand_in {
namespace {

// Every 16-bit value, widened. Converting them one at a time would dominate a test's time.
template <float (*kWiden)(uint16_t)>
const std::array<float, 1 << 16> kWidened = [] {
  std::array<float, 1 << 16> values;
  for (size_t bits = 0; bits < values.size(); ++bits) values[bits] = kWiden(bits);
  return values;
}();

// A lane offers a0 to a3, then b0 and b1.
float4 Multiply(uint4 a, uint2 b, float4 c, const std::array<float, 1 << 16>& widened, int line) {
  const WarpWords& warp = ExchangeInWarp({a.x, a.y, a.z, a.w, b.x, b.y}, line);
  const auto dot = [&](u32 row, u32 column) {
    float sum = 0;
    for (u32 k = 0; k < 16; k += 2) {
      const u32 left = warp[row % 8 * 4 + k % 8 / 2][row / 8 + k / 8 * 2];
      const u32 right = warp[column * 4 + k % 8 / 2][4 + k / 8];
      sum += widened[left & 0xffff] * widened[right & 0xffff] +
             widened[left >> 16] * widened[right >> 16];
    }
    return sum;
  };
  const u32 row = threadIdx.x % kWarpThreads / 4;
  const u32 column = threadIdx.x % 4 * 2;
  return {c.x + dot(row, column), c.y + dot(row, column + 1), c.z + dot(row + 8, column),
          c.w + dot(row + 8, column + 1)};
}

}  // namespace

float4 MultiplyF16(uint4 a, uint2 b, float4 c, int line) {
  return Multiply(a, b, c, kWidened<F16ToFloat>, line);
}
float4 MultiplyBf16(uint4 a, uint2 b, float4 c, int line) {
  return Multiply(a, b, c, kWidened<Bf16ToFloat>, line);
}

uint4 TransposeParts(uint4 row, int line) {
  const WarpWords& warp = ExchangeInWarp({row.x, row.y, row.z, row.w}, line);
  const u32 column = threadIdx.x % kWarpThreads / 4;
  const auto part = [&](u32 index) {
    const auto cell = [&](u32 stored_row) {
      return warp[index * 8 + stored_row][column / 2] >> (column % 2 * 16) & 0xffff;
    };
    return cell(threadIdx.x % 4 * 2) | cell(threadIdx.x % 4 * 2 + 1) << 16;
  };
  return {part(0), part(1), part(2), part(3)};
}

}  // namespace llmc::stand_in
