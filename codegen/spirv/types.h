// The kernel IR's types and constants in a module.
#pragma once

#include <cstdint>

#include "codegen/kernel/ir.h"
#include "codegen/spirv/module.h"

namespace llmc::spirv {

// Integers are all declared unsigned: it is the instruction that says how they are read.
inline Id IntType(Module& module, uint32_t bits = 32) {
  return module.Type(spv::OpTypeInt, {bits, /*signedness=*/0});
}

inline Id IntConstant(Module& module, uint32_t value) {
  return module.Constant(spv::OpConstant, IntType(module), {value});
}

inline Id HalfType(Module& module) {
  module.Require(spv::CapabilityFloat16);
  return module.Type(spv::OpTypeFloat, {16});
}

inline Id MatrixType(Module& module, uint32_t side, simt::MatrixUse use) {
  module.Require(spv::CapabilityCooperativeMatrixKHR);
  module.Require(spv::CapabilityVulkanMemoryModel);
  const bool sums = use == simt::MatrixUse::kSums;
  const spv::CooperativeMatrixUse spelled = sums ? spv::CooperativeMatrixUseMatrixAccumulatorKHR
                                            : use == simt::MatrixUse::kLeft
                                                ? spv::CooperativeMatrixUseMatrixAKHR
                                                : spv::CooperativeMatrixUseMatrixBKHR;
  return module.Type(spv::OpTypeCooperativeMatrixKHR,
                     {sums ? module.Type(spv::OpTypeFloat, {32}) : HalfType(module),
                      IntConstant(module, spv::ScopeSubgroup), IntConstant(module, side),
                      IntConstant(module, side), IntConstant(module, spelled)});
}

inline Id TypeOf(Module& module, simt::Type type) {
  if (type.use != simt::MatrixUse::kNone) return MatrixType(module, type.lanes, type.use);
  if (type.scalar == simt::Scalar::kBool) return module.Type(spv::OpTypeBool);
  const Id scalar =
      type.scalar == simt::Scalar::kInt ? IntType(module) : module.Type(spv::OpTypeFloat, {32});
  if (type.lanes == 1) return scalar;
  return module.Type(spv::OpTypeVector, {scalar, static_cast<uint32_t>(type.lanes)});
}

}  // namespace llmc::spirv
