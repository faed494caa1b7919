#include "codegen/cuda/spelling.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <string_view>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace llmc {
namespace {

using simt::Op;
using simt::Scalar;

CudaTerm FloatLiteral(float value) {
  if (!std::isfinite(value)) {
    return {absl::StrFormat("__uint_as_float(0x%08xu)", std::bit_cast<uint32_t>(value))};
  }
  std::array<char, 32> digits;
  const std::string_view shortest(digits.data(),
                                  std::to_chars(digits.begin(), digits.end(), value).ptr);
  const bool looks_whole = shortest.find_first_of(".e") == std::string_view::npos;
  return {absl::StrCat(shortest, looks_whole ? ".0f" : "f"), std::signbit(value)};
}

CudaTerm Literal(Scalar scalar, uint32_t bits) {
  if (scalar == Scalar::kBool) return {bits != 0 ? "true" : "false"};
  if (scalar == Scalar::kFloat) return FloatLiteral(std::bit_cast<float>(bits));
  // Large numbers are nearly always masks.
  return {bits < 1 << 24 ? absl::StrCat(bits, "u") : absl::StrFormat("0x%08xu", bits)};
}

CudaTerm Call(std::string_view function, absl::Span<const CudaTerm> arguments) {
  const auto append_text = [](std::string* out, const CudaTerm& term) { out->append(term.text); };
  return {absl::StrCat(function, "(", absl::StrJoin(arguments, ", ", append_text), ")")};
}

CudaTerm Infix(std::string_view symbol, absl::Span<const CudaTerm> operands) {
  return {absl::StrCat(operands[0].Grouped(), " ", symbol, " ", operands[1].Grouped()), true};
}

CudaTerm SignedCall(std::string_view function, absl::Span<const CudaTerm> operands) {
  return {
      absl::StrCat("u32(", function, "(", operands[0].Signed(), ", ", operands[1].Signed(), "))")};
}

}  // namespace

std::string CudaTerm::Signed() const {
  std::string_view digits = text;
  int value = 0;
  if (absl::ConsumeSuffix(&digits, "u") && absl::SimpleAtoi(digits, &value)) {
    return absl::StrCat(value);
  }
  return absl::StrCat("int(", text, ")");
}

std::string CudaTypeName(simt::Type type) {
  if (type.scalar == Scalar::kBool) return "bool";
  const bool is_float = type.scalar == Scalar::kFloat;
  if (type.lanes == 1) return is_float ? "float" : "u32";
  return absl::StrCat(is_float ? "float" : "uint", type.lanes);
}

CudaTerm SpellOperation(const simt::Statement& statement, Scalar scalar,
                        absl::Span<const CudaTerm> operands) {
  const bool is_float = scalar == Scalar::kFloat;
  switch (statement.op) {
    case Op::kConstant:
      return Literal(scalar, statement.immediate);
    case Op::kThread:
      return {"threadIdx.x"};
    case Op::kBlock:
      return {statement.immediate == 0 ? "blockIdx.x" : "blockIdx.y"};
    case Op::kBlockCount:
      return {"gridDim.x"};
    case Op::kAdd:
      return Infix("+", operands);
    case Op::kSub:
      return Infix("-", operands);
    case Op::kMul:
      return Infix("*", operands);
    case Op::kDiv:
      return is_float ? Call("__fdividef", operands) : Infix("/", operands);
    case Op::kMin:
      return is_float ? Call("fminf", operands) : SignedCall("min", operands);
    case Op::kMax:
      return is_float ? Call("fmaxf", operands) : SignedCall("max", operands);
    case Op::kLess:
      if (is_float) return Infix("<", operands);
      return {absl::StrCat(operands[0].Signed(), " < ", operands[1].Signed()), true};
    case Op::kEqual:
      return Infix("==", operands);
    case Op::kRem:
      return Infix("%", operands);
    case Op::kAnd:
      return Infix("&", operands);
    case Op::kOr:
      return Infix("|", operands);
    case Op::kXor:
      return Infix("^", operands);
    case Op::kShiftLeft:
      return Infix("<<", operands);
    case Op::kShiftRight:
      return Infix(">>", operands);
    case Op::kShiftRightSigned:
      return {absl::StrCat("u32(", operands[0].Signed(), " >> ", operands[1].Grouped(), ")")};
    case Op::kDot4:
      return Call("Dot4", operands);
    case Op::kFma:
      return Call("fmaf", operands);
    case Op::kAbs:
      return Call("fabsf", operands);
    case Op::kExp2:
      return Call("Exp2", operands);
    case Op::kRsqrt:
      return Call("rsqrtf", operands);
    case Op::kSelect:
      return {absl::StrCat(operands[0].Grouped(), " ? ", operands[1].Grouped(), " : ",
                           operands[2].Grouped()),
              true};
    case Op::kToFloat:
      return Call("__int2float_rn", operands);
    case Op::kRoundToInt:
      return {absl::StrCat("u32(__float2int_rn(", operands[0].text, "))")};
    case Op::kBitcast:
      return Call(is_float ? "__float_as_uint" : "__uint_as_float", operands);
    case Op::kPackHalves:
      return Call("PackHalves", operands);
    case Op::kUnpackHalves:
      return Call("UnpackHalves", operands);
    case Op::kFmaHalves:
      return Call("FmaHalves", operands);
    case Op::kCompose:
      return Call("make_" + CudaTypeName({scalar, static_cast<int>(operands.size())}), operands);
    case Op::kExtract:
      return {operands[0].text + '.' + "xyzw"[statement.immediate]};
    default:
      LOG(FATAL) << "not arithmetic";
  }
}

}  // namespace llmc
