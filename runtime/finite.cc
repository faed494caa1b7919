#include "runtime/finite.h"

#include <bit>
#include <cstdint>

namespace llmc {

bool AllFinite(absl::Span<const float> values) {
  // Only an all-ones exponent carries into the sign bit. With no early exit, this vectorizes.
  uint32_t carries = 0;
  for (const float value : values) {
    carries |= (std::bit_cast<uint32_t>(value) & 0x7f800000U) + 0x00800000U;
  }
  return carries >> 31 == 0;
}

absl::Status NotFiniteError() {
  return absl::DataLossError(
      "the model gave values that are not finite; `llmc verify` checks the plan and finds the "
      "cause");
}

}  // namespace llmc
