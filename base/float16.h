// The two 16-bit floating-point formats, held as their bits.
#pragma once

#include <bit>
#include <cstdint>

#include "hwy/base.h"

namespace llmc {

inline constexpr float kMaxF16 = 65504.0F;

inline float F16ToFloat(uint16_t bits) {
  return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(bits));
}

inline uint16_t FloatToF16(float value) {
  return hwy::BitCastScalar<uint16_t>(hwy::F16FromF32(value));
}

inline float Bf16ToFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t FloatToBf16(float value) {
  return hwy::BitCastScalar<uint16_t>(hwy::BF16FromF32(value));
}

}  // namespace llmc
