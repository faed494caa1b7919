#include "codegen/spirv/arithmetic.h"

#include <cstdint>

#include "absl/log/check.h"
#include "codegen/spirv/types.h"
#include "spirv/unified1/GLSL.std.450.h"

namespace llmc::spirv {
namespace {

using simt::Op;

// The instructions for an operation on integers and on floats.
template <typename Instruction>
struct Spelling {
  Op op;
  Instruction on_ints;
  Instruction on_floats;
};

constexpr Spelling<spv::Op> kCoreSpellings[] = {
    {Op::kAdd, spv::OpIAdd, spv::OpFAdd},
    {Op::kSub, spv::OpISub, spv::OpFSub},
    {Op::kMul, spv::OpIMul, spv::OpFMul},
    {Op::kDiv, spv::OpUDiv, spv::OpFDiv},
    {Op::kLess, spv::OpSLessThan, spv::OpFOrdLessThan},
    {Op::kEqual, spv::OpIEqual, spv::OpFOrdEqual},
    {Op::kRem, spv::OpUMod},
    {Op::kAnd, spv::OpBitwiseAnd},
    {Op::kOr, spv::OpBitwiseOr},
    {Op::kXor, spv::OpBitwiseXor},
    {Op::kShiftLeft, spv::OpShiftLeftLogical},
    {Op::kShiftRight, spv::OpShiftRightLogical},
    {Op::kShiftRightSigned, spv::OpShiftRightArithmetic},
    {Op::kSelect, spv::OpSelect},
    {Op::kToFloat, spv::OpConvertSToF},
    {Op::kBitcast, spv::OpBitcast, spv::OpBitcast},
    {Op::kCompose, spv::OpCompositeConstruct, spv::OpCompositeConstruct},
    {.op = Op::kMultiplyMatrices, .on_floats = spv::OpCooperativeMatrixMulAddKHR},
};

constexpr Spelling<GLSLstd450> kGlslSpellings[] = {
    {Op::kMin, GLSLstd450SMin, GLSLstd450FMin},
    {Op::kMax, GLSLstd450SMax, GLSLstd450FMax},
    {.op = Op::kFma, .on_floats = GLSLstd450Fma},
    {.op = Op::kAbs, .on_floats = GLSLstd450FAbs},
    {.op = Op::kExp2, .on_floats = GLSLstd450Exp2},
    {.op = Op::kRsqrt, .on_floats = GLSLstd450InverseSqrt},
    {Op::kUnpackHalves, GLSLstd450UnpackHalf2x16},
};

Id Dot4(Module& module, Id type, Operands operands) {
  module.Require(spv::CapabilityDotProduct);
  module.Require(spv::CapabilityDotProductInput4x8BitPacked);
  const Id dot =
      module.Compute(spv::OpSDot, type,
                     {operands[0], operands[1], spv::PackedVectorFormatPackedVectorFormat4x8Bit});
  return module.Compute(spv::OpIAdd, type, {dot, operands[2]});
}

Id RoundToInt(Module& module, Id type, Id value) {
  const Id whole =
      module.ComputeGlsl(GLSLstd450RoundEven, TypeOf(module, {simt::Scalar::kFloat}), {value});
  return module.Compute(spv::OpConvertFToS, type, {whole});
}

// Rounds a float's mantissa to f16's ten bits, ties to even.
Id RoundMantissa(Module& module, Id value) {
  constexpr uint32_t kDroppedBits = 13;
  constexpr uint32_t kDroppedMask = (1 << kDroppedBits) - 1;
  const Id integer = IntType(module);
  const auto apply = [&](spv::Op op, Id a, uint32_t b) {
    return module.Compute(op, integer, {a, IntConstant(module, b)});
  };
  const Id bits = module.Compute(spv::OpBitcast, integer, {value});
  const Id odd = apply(spv::OpBitwiseAnd, apply(spv::OpShiftRightLogical, bits, kDroppedBits), 1);
  const Id biased =
      module.Compute(spv::OpIAdd, integer, {apply(spv::OpIAdd, bits, kDroppedMask / 2), odd});
  return module.Compute(spv::OpBitcast, TypeOf(module, {simt::Scalar::kFloat}),
                        {apply(spv::OpBitwiseAnd, biased, ~kDroppedMask)});
}

// PackHalf2x16 may truncate, and does on some GPUs, while OpFConvert needs features that others
// lack. Rounding first leaves it no choice, except in the last bit of a subnormal.
Id PackHalves(Module& module, Id type, Operands operands) {
  const Id pair =
      module.Compute(spv::OpCompositeConstruct, TypeOf(module, {simt::Scalar::kFloat, 2}),
                     {RoundMantissa(module, operands[0]), RoundMantissa(module, operands[1])});
  return module.ComputeGlsl(GLSLstd450PackHalf2x16, type, {pair});
}

Id FmaHalves(Module& module, Id type, Operands operands) {
  const Id pair = module.Type(spv::OpTypeVector, {HalfType(module), 2});
  Words pairs;
  for (const Id operand : operands)
    pairs.push_back(module.Compute(spv::OpBitcast, pair, {operand}));
  const Id result = module.ComputeGlsl(GLSLstd450Fma, pair, pairs);
  // Weights are decoded by an exact cancellation, which a driver must not rearrange.
  module.Annotate(spv::OpDecorate, {result, spv::DecorationNoContraction});
  return module.Compute(spv::OpBitcast, type, {result});
}

}  // namespace

Id WriteArithmetic(Module& module, Op op, simt::Scalar input, Id result_type, Operands operands) {
  const bool floats = input == simt::Scalar::kFloat;
  for (const auto& [spelled, on_ints, on_floats] : kCoreSpellings) {
    if (spelled == op) return module.Compute(floats ? on_floats : on_ints, result_type, operands);
  }
  for (const auto& [spelled, on_ints, on_floats] : kGlslSpellings) {
    if (spelled != op) continue;
    return module.ComputeGlsl(floats ? on_floats : on_ints, result_type, operands);
  }
  if (op == Op::kDot4) return Dot4(module, result_type, operands);
  if (op == Op::kFmaHalves) return FmaHalves(module, result_type, operands);
  if (op == Op::kRoundToInt) return RoundToInt(module, result_type, operands[0]);
  CHECK(op == Op::kPackHalves) << "no SPIR-V for operation " << static_cast<int>(op);
  return PackHalves(module, result_type, operands);
}

}  // namespace llmc::spirv
