#include "codegen/ops/running_scale.h"

#include "codegen/kernel/team.h"
#include "codegen/ops/piece.h"

namespace llmc::simt {
namespace {

constexpr int kExponentBits = 0x7F800000;
// Where the largest power of two is put. Weights are finite, so the rest stays below 65504.
constexpr float kTop = 0x1p14F;

// Exact, for a power of two up to 2^126.
Float Inverse(Float power) { return FloatFromBits(Int(0x7F000000) - BitsOf(power)); }

}  // namespace

Float RunningScale::Narrow(std::vector<Ints>& octets) {
  const Float before = largest_;
  Float largest = before;
  for (const Ints& octet : octets) {
    for (const Float value : Widen(Encoding::kBf16, octet)) largest = Max(largest, Abs(value));
  }
  largest = Min(FloatFromBits(BitsOf(Team(kQuarters).Max(largest)) & kExponentBits), 0x1p126F);
  largest_ = largest;

  const Float scale = Inverse(largest) * kTop;
  for (Ints& octet : octets) {
    for (Int& word : octet) {
      const Floats pair = UnpackBf16(word);
      word = PackF16InRange(pair[0] * scale, pair[1] * scale);
    }
  }
  return before * Inverse(largest);
}

Float RunningScale::Undo() const { return largest_ * (1 / kTop); }

}  // namespace llmc::simt
