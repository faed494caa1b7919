// The values of a kernel that is being built. Their operators record statements, as ir.h defines
// them, unless the result is already known.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "codegen/kernel/ir.h"

namespace llmc::simt {

class Bool {
 public:
  static constexpr Scalar kScalar = Scalar::kBool;

  Bool(std::same_as<bool> auto value) : constant_(value) {}
  static Bool Of(ValueId id);

  ValueId id() const;
  std::optional<bool> constant() const { return constant_; }

 private:
  Bool() = default;

  ValueId id_ = kNoValue;
  std::optional<bool> constant_;
};

class Float {
 public:
  static constexpr Scalar kScalar = Scalar::kFloat;

  Float(float value = 0) : constant_(value) {}
  static Float Of(ValueId id);

  ValueId id() const;
  bool Is(float value) const { return id_ == kNoValue && constant_ == value; }

 private:
  ValueId id_ = kNoValue;
  float constant_;
};

// An integer is a recorded value plus a constant, which becomes the offset of a memory access, and
// it has known bounds. So kernels guard and clamp for every shape, and round shapes pay nothing.
class Int {
 public:
  static constexpr Scalar kScalar = Scalar::kInt;

  Int() = default;
  Int(std::integral auto value)
      : addend_(static_cast<int32_t>(value)), low_(addend_), high_(addend_) {}
  static Int Of(ValueId id);

  // The same value, which the caller knows to lie in [low, high] wherever it is used. Bounds that
  // 32 bits cannot hold say nothing, since the value may have wrapped around.
  Int Within(int64_t low, int64_t high) const;

  ValueId id() const;
  bool is_constant() const { return base_ == kNoValue; }
  bool Is(int32_t value) const { return is_constant() && addend_ == value; }
  int64_t low() const { return low_; }
  int64_t high() const { return high_; }

  // The value is base() + addend().
  Int base() const { return is_constant() ? Int(0) : Of(base_); }
  int32_t addend() const { return addend_; }

  friend Int operator+(Int a, Int b);

 private:
  using Limits = std::numeric_limits<int32_t>;

  ValueId base_ = kNoValue;
  int32_t addend_ = 0;
  int32_t low_ = 0;
  int32_t high_ = 0;
};

using Ints = std::vector<Int>;
using Floats = std::vector<Float>;

Int operator+(Int a, Int b);
Int operator-(Int a, Int b);
Int operator*(Int a, Int b);
Int operator/(Int a, Int divisor);
Int operator%(Int a, Int b);
Int operator&(Int a, Int b);
Int operator|(Int a, Int b);
Int operator^(Int a, Int b);
Int operator<<(Int a, Int count);
Int operator>>(Int a, Int count);  // Shifts zeros in.
Int ShiftRightSigned(Int a, Int count);
Int Min(Int a, Int b);
Int Max(Int a, Int b);
Int Dot4(Int a, Int b, Int sum);
Bool operator<(Int a, Int b);
Bool operator<=(Int a, Int b);
Bool operator==(Int a, Int b);

Float operator+(Float a, Float b);
Float operator-(Float a, Float b);
Float operator*(Float a, Float b);
Float operator/(Float a, Float b);
Float Min(Float a, Float b);
Float Max(Float a, Float b);
Float Fma(Float a, Float b, Float sum);
Float Abs(Float a);
Float Exp2(Float a);
Float Rsqrt(Float a);

// Both sides are always evaluated.
Bool operator&&(Bool a, Bool b);
Int Select(Bool condition, Int a, Int b);
Float Select(Bool condition, Float a, Float b);

Float ToFloat(Int a);
Int RoundToInt(Float a);
Int BitsOf(Float a);
Float FloatFromBits(Int a);

// Two 16-bit floats in a word, the first in its low half. Packing rounds to the nearest; to f16, it
// also saturates.
Int PackF16(Float first, Float second);
Int PackBf16(Float first, Float second);
Floats UnpackF16(Int word);
Floats UnpackBf16(Int word);
// For values that are known to be within f16's range.
Int PackF16InRange(Float first, Float second);
Int FmaF16(Int a, Int b, Int sum);

}  // namespace llmc::simt
