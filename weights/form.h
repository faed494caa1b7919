// The one form that every weight format is expressed in. Kernels are written against it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace llmc {

enum class Encoding : uint8_t { kF32, kF16, kBf16, kCodes };

// A dense form holds floating-point values. A coded form holds small integers, and the weight at
// column k of a row, in group g = k / group_size and block b = k / block_size, is
//
//   block_scale[b] * group_scale[g] * (code[k] - zero_point)  -  block_min[b] * group_min[g]
//
// Block scales and minimums are f16. Without group scales, a block is one group and both group
// factors are 1. Fields of 8 bits are signed; narrower ones are unsigned.
struct WeightForm {
  Encoding encoding = Encoding::kF32;
  uint8_t code_bits = 0;         // 4, 5, 6 or 8.
  uint8_t zero_point = 0;        // 0 when codes have 8 bits.
  uint8_t group_scale_bits = 0;  // 0, 6 or 8.
  uint16_t group_size = 0;       // 16 or 32.
  uint16_t block_size = 0;       // 32, or 256 with group scales.
  bool has_min = false;

  constexpr bool coded() const { return encoding == Encoding::kCodes; }
  bool operator==(const WeightForm&) const = default;
};

inline constexpr WeightForm kF32Form{.encoding = Encoding::kF32};
inline constexpr WeightForm kF16Form{.encoding = Encoding::kF16};
inline constexpr WeightForm kBf16Form{.encoding = Encoding::kBf16};

// The size of one value of a dense form.
constexpr int ValueBytes(const WeightForm& form) { return form.encoding == Encoding::kF32 ? 4 : 2; }

// Refuses parameters that the packer and the kernels do not implement.
absl::Status CheckForm(const WeightForm& form);

// "f16" for a dense form. For a coded one: code bits, zero point, group size, then any group scale
// bits with the block size, and "_min", as in "c4_z8_g32" or "c4_z0_g32_s6_b256_min".
std::string FormName(const WeightForm& form);
absl::StatusOr<WeightForm> ParseForm(std::string_view name);

}  // namespace llmc
