#include "codegen/kernel/values.h"

#include <algorithm>
#include <bit>

#include "codegen/kernel/builder.h"
#include "codegen/kernel/memory.h"

namespace llmc::simt {
namespace {

constexpr float kMaxF16 = 65504;

template <typename Result, typename... Operands>
Result Record(Op op, const Operands&... operands) {
  return Result::Of(
      Builder::Current().Compute({Result::kScalar}, {.op = op, .operands = {operands.id()...}}));
}

template <typename Value>
Value Choose(Bool condition, Value a, Value b) {
  if (condition.constant()) return *condition.constant() ? a : b;
  return Record<Value>(Op::kSelect, condition, a, b);
}

Int Shift(Op op, Int a, Int count) { return count.Is(0) ? a : Record<Int>(op, a, count); }

// Rounds to the nearest bf16, ties to even, and leaves it in the high half.
Int RoundToBf16(Float a) {
  // NVIDIA's NaN is all ones, and would carry over into the sign.
  constexpr int kQuietNan = 0x7FC00000;
  const Int bits = Min(BitsOf(a), kQuietNan);
  return bits + ((bits >> 16) & 1) + 0x7FFF;
}

}  // namespace

Bool Bool::Of(ValueId id) {
  Bool value;
  value.id_ = id;
  return value;
}

ValueId Bool::id() const {
  return constant_ ? Builder::Current().Constant(kScalar, *constant_) : id_;
}

Float Float::Of(ValueId id) {
  Float value;
  value.id_ = id;
  return value;
}

ValueId Float::id() const {
  if (id_ != kNoValue) return id_;
  return Builder::Current().Constant(kScalar, std::bit_cast<int32_t>(constant_));
}

Int Int::Of(ValueId id) {
  Int value;
  value.base_ = id;
  value.low_ = Limits::min();
  value.high_ = Limits::max();
  return value;
}

Int Int::Within(int64_t low, int64_t high) const {
  if (is_constant() || low < Limits::min() || high > Limits::max()) return *this;
  Int value = *this;
  value.low_ = std::max<int32_t>(low_, low);
  value.high_ = std::min<int32_t>(high_, high);
  return value.low_ == value.high_ ? Int(value.low_) : value;
}

ValueId Int::id() const {
  if (is_constant()) return Builder::Current().Constant(kScalar, addend_);
  return addend_ == 0 ? base_ : Record<Int>(Op::kAdd, base(), Int(addend_)).base_;
}

Int operator+(Int a, Int b) {
  const int64_t addend = int64_t{a.addend_} + b.addend_;
  if (a.is_constant() && b.is_constant()) return addend;
  Int sum = a.is_constant()   ? b.base()
            : b.is_constant() ? a.base()
                              : Record<Int>(Op::kAdd, a.base(), b.base());
  sum.addend_ = static_cast<int32_t>(addend);
  return sum.Within(a.low() + b.low(), a.high() + b.high());
}

Int operator-(Int a, Int b) {
  if (b.is_constant()) return a + -b.low();
  return Record<Int>(Op::kSub, a, b).Within(a.low() - b.high(), a.high() - b.low());
}

Int operator*(Int a, Int b) {
  if (a.is_constant()) std::swap(a, b);
  if (a.is_constant() || b.Is(0)) return a.low() * b.low();
  if (b.Is(1)) return a;
  const Int product = b.is_constant() ? Record<Int>(Op::kMul, a.base(), b) + a.addend() * b.low()
                                      : Record<Int>(Op::kMul, a, b);
  const auto [low, high] =
      std::minmax({a.low() * b.low(), a.low() * b.high(), a.high() * b.low(), a.high() * b.high()});
  return product.Within(low, high);
}

Int operator/(Int a, Int divisor) {
  if (divisor.Is(1)) return a;
  if (a.low() < 0 || divisor.low() <= 0) return Record<Int>(Op::kDiv, a, divisor);
  if (a.is_constant() && divisor.is_constant()) return a.low() / divisor.low();
  return Record<Int>(Op::kDiv, a, divisor)
      .Within(a.low() / divisor.high(), a.high() / divisor.low());
}

Int operator%(Int a, Int b) {
  if (b.is_constant() && a.low() >= 0 && a.low() / b.low() == a.high() / b.low()) {
    return a - a.low() / b.low() * b.low();
  }
  const Int remainder = Record<Int>(Op::kRem, a, b);
  return b.low() > 0 ? remainder.Within(0, b.high() - 1) : remainder;
}

Int operator&(Int a, Int b) { return b.Is(-1) ? a : Record<Int>(Op::kAnd, a, b); }
Int operator|(Int a, Int b) { return a.Is(0) ? b : Record<Int>(Op::kOr, a, b); }
Int operator^(Int a, Int b) { return Record<Int>(Op::kXor, a, b); }
Int operator<<(Int a, Int count) { return Shift(Op::kShiftLeft, a, count); }
Int operator>>(Int a, Int count) { return Shift(Op::kShiftRight, a, count); }
Int ShiftRightSigned(Int a, Int count) { return Shift(Op::kShiftRightSigned, a, count); }

Int Min(Int a, Int b) {
  if (a.high() <= b.low()) return a;
  if (b.high() <= a.low()) return b;
  return Record<Int>(Op::kMin, a, b)
      .Within(std::min(a.low(), b.low()), std::min(a.high(), b.high()));
}

Int Max(Int a, Int b) {
  if (a.high() <= b.low()) return b;
  if (b.high() <= a.low()) return a;
  return Record<Int>(Op::kMax, a, b)
      .Within(std::max(a.low(), b.low()), std::max(a.high(), b.high()));
}

Int Dot4(Int a, Int b, Int sum) { return Record<Int>(Op::kDot4, a, b, sum); }

Bool operator<(Int a, Int b) {
  if (a.high() < b.low()) return true;
  if (a.low() >= b.high()) return false;
  return Record<Bool>(Op::kLess, a, b);
}

Bool operator<=(Int a, Int b) { return a < b + 1; }

Bool operator==(Int a, Int b) {
  if (a.high() < b.low() || b.high() < a.low()) return false;
  if (a.is_constant() && b.is_constant()) return true;
  return Record<Bool>(Op::kEqual, a, b);
}

Float operator+(Float a, Float b) {
  return a.Is(0) ? b : b.Is(0) ? a : Record<Float>(Op::kAdd, a, b);
}
Float operator-(Float a, Float b) { return b.Is(0) ? a : Record<Float>(Op::kSub, a, b); }
Float operator*(Float a, Float b) {
  return a.Is(1) ? b : b.Is(1) ? a : Record<Float>(Op::kMul, a, b);
}
Float operator/(Float a, Float b) { return Record<Float>(Op::kDiv, a, b); }
Float Min(Float a, Float b) { return Record<Float>(Op::kMin, a, b); }
Float Max(Float a, Float b) { return Record<Float>(Op::kMax, a, b); }
Float Fma(Float a, Float b, Float sum) {
  return sum.Is(0) ? a * b : Record<Float>(Op::kFma, a, b, sum);
}
Float Abs(Float a) { return Record<Float>(Op::kAbs, a); }
Float Exp2(Float a) { return Record<Float>(Op::kExp2, a); }
Float Rsqrt(Float a) { return Record<Float>(Op::kRsqrt, a); }

Bool operator&&(Bool a, Bool b) {
  if (b.constant()) std::swap(a, b);
  return Choose(a, b, Bool(false));
}

Int Select(Bool condition, Int a, Int b) {
  return Choose(condition, a, b).Within(std::min(a.low(), b.low()), std::max(a.high(), b.high()));
}

Float Select(Bool condition, Float a, Float b) { return Choose(condition, a, b); }

Float ToFloat(Int a) { return Record<Float>(Op::kToFloat, a); }
Int RoundToInt(Float a) { return Record<Int>(Op::kRoundToInt, a); }
Int BitsOf(Float a) { return Record<Int>(Op::kBitcast, a); }
Float FloatFromBits(Int a) { return Record<Float>(Op::kBitcast, a); }

Int PackF16(Float first, Float second) {
  const Float low = Min(Max(first, -kMaxF16), kMaxF16);
  const Float high = Min(Max(second, -kMaxF16), kMaxF16);
  return PackF16InRange(low, high);
}

Int PackF16InRange(Float first, Float second) {
  return Record<Int>(Op::kPackHalves, first, second);
}
Int FmaF16(Int a, Int b, Int sum) { return Record<Int>(Op::kFmaHalves, a, b, sum); }

Int PackBf16(Float first, Float second) {
  const Int low = RoundToBf16(first) >> 16;
  return low | (RoundToBf16(second) & 0xFFFF0000);
}

Floats UnpackF16(Int word) {
  Builder& builder = Builder::Current();
  const ValueId pair =
      builder.Compute({Scalar::kFloat, 2}, {.op = Op::kUnpackHalves, .operands = {word.id()}});
  return Extract<Float>(pair, 2);
}

Floats UnpackBf16(Int word) {
  return {FloatFromBits(word << 16), FloatFromBits(word & 0xFFFF0000)};
}

}  // namespace llmc::simt
