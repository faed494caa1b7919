#include "codegen/spirv/writer.h"

#include <cstdint>
#include <vector>

#include "absl/log/log.h"
#include "codegen/spirv/arithmetic.h"
#include "codegen/spirv/global_memory.h"
#include "codegen/spirv/types.h"
#include "codegen/spirv/variables.h"

namespace llmc::spirv {
namespace {

using simt::Op;
using simt::Statement;

class Writer {
 public:
  explicit Writer(const simt::Function& function)
      : function_(function),
        values_(function.value_types.size()),
        variables_(module_, function.variables),
        global_memory_(module_, function.parameters),
        thread_(LoadThread()),
        block_(LoadBuiltIn(spv::BuiltInWorkgroupId, {simt::Scalar::kInt, 3})),
        block_count_(LoadBuiltIn(spv::BuiltInNumWorkgroups, {simt::Scalar::kInt, 3})) {}

  WrittenKernel Write() {
    SetExecutionModes();
    WriteRegion(function_.body);
    return {module_.Finish(function_.name), module_.capabilities()};
  }

 private:
  void SetExecutionModes() {
    module_.AddExecutionMode(spv::ExecutionModeLocalSize,
                             {static_cast<uint32_t>(function_.threads), 1, 1});
    // Otherwise a driver may assume that no value is infinite, and masks are.
    module_.Require(spv::CapabilitySignedZeroInfNanPreserve);
    module_.AddExecutionMode(spv::ExecutionModeSignedZeroInfNanPreserve, {32});
    // The runtime withdraws this request on a device that does not take it.
    module_.Require(spv::CapabilityDenormPreserve);
    module_.AddExecutionMode(spv::ExecutionModeDenormPreserve, {16});
  }

  Id LoadBuiltIn(spv::BuiltIn built_in, simt::Type type = {}) {
    const Id variable = module_.Variable(spv::StorageClassInput, TypeOf(module_, type));
    module_.Annotate(spv::OpDecorate, {variable, spv::DecorationBuiltIn, built_in});
    return module_.Compute(spv::OpLoad, TypeOf(module_, type), {variable});
  }

  // Not LocalInvocationIndex, whose values Vulkan may deal out to subgroups in any order.
  Id LoadThread() {
    module_.Require(spv::CapabilityGroupNonUniform);
    const Id first = module_.Compute(
        spv::OpIMul, IntType(module_),
        {LoadBuiltIn(spv::BuiltInSubgroupId), LoadBuiltIn(spv::BuiltInSubgroupSize)});
    return module_.Compute(spv::OpIAdd, IntType(module_),
                           {first, LoadBuiltIn(spv::BuiltInSubgroupLocalInvocationId)});
  }

  void WriteRegion(const simt::Region& region) {
    for (const Statement& statement : region) {
      Words operands;
      for (const simt::ValueId operand : statement.operands) operands.push_back(values_[operand]);
      if (statement.op == Op::kFor) {
        WriteLoop(statement, operands[0], operands[1], operands[2]);
      } else if (statement.result == simt::kNoValue) {
        WriteEffect(statement, operands);
      } else {
        values_[statement.result] = WriteValue(statement, operands);
      }
    }
  }

  Id WriteValue(const Statement& statement, Operands operands) {
    const simt::Type result = function_.value_types[statement.result];
    const Id type = TypeOf(module_, result);
    const uint32_t immediate = statement.immediate;
    switch (statement.op) {
      case Op::kConstant:
        if (result.scalar != simt::Scalar::kBool) {
          return module_.Constant(spv::OpConstant, type, {immediate});
        }
        return module_.Constant(immediate ? spv::OpConstantTrue : spv::OpConstantFalse, type);
      case Op::kThread:
        return thread_;
      case Op::kBlock:
        return module_.Compute(spv::OpCompositeExtract, type, {block_, immediate});
      case Op::kBlockCount:
        return module_.Compute(spv::OpCompositeExtract, type, {block_count_, 0});
      case Op::kExtract:
        return module_.Compute(spv::OpCompositeExtract, type, {operands[0], immediate});
      case Op::kLoadGlobal:
        return global_memory_.Load({statement.target, operands[0], statement.immediate}, result);
      case Op::kLoad:
      case Op::kLoadRows:
      case Op::kLoadColumns:
        return variables_.Load(statement, operands, type);
      case Op::kShuffleXor:
        module_.Require(spv::CapabilityGroupNonUniformShuffle);
        return module_.Compute(spv::OpGroupNonUniformShuffleXor, type,
                               {Int(spv::ScopeSubgroup), operands[0], Int(immediate)});
      default:
        return WriteArithmetic(module_, statement.op,
                               function_.value_types[statement.operands[0]].scalar, type, operands);
    }
  }

  void WriteEffect(const Statement& statement, Operands operands) {
    switch (statement.op) {
      case Op::kBarrier:
        return variables_.Barrier(spv::ScopeWorkgroup);
      case Op::kSubgroupBarrier:
        return variables_.Barrier(spv::ScopeSubgroup);
      case Op::kIf:
        return WriteIf(statement, operands[0]);
      case Op::kStoreGlobal:
        return global_memory_.Store({statement.target, operands[0], statement.immediate},
                                    function_.value_types[statement.operands[1]], operands[1]);
      case Op::kStore:
      case Op::kStoreRows:
        return variables_.Store(statement, operands.first(operands.size() - 1), operands.back());
      default:
        LOG(FATAL) << "no SPIR-V for operation " << static_cast<int>(statement.op);
    }
  }

  void WriteIf(const Statement& statement, Id condition) {
    const Id body = module_.NewId();
    const Id after = module_.NewId();
    module_.Do(spv::OpSelectionMerge, {after, spv::SelectionControlMaskNone});
    module_.Do(spv::OpBranchConditional, {condition, body, after});
    module_.StartBlock(body);
    WriteRegion(statement.body);
    FallInto(after);
  }

  void WriteLoop(const Statement& statement, Id begin, Id end, Id step) {
    const Id before = module_.current_block();
    const Id header = module_.NewId();
    const Id body = module_.NewId();
    const Id advance = module_.NewId();
    const Id after = module_.NewId();
    const Id next = module_.NewId();

    FallInto(header);
    const Id index = module_.Compute(spv::OpPhi, IntType(module_), {begin, before, next, advance});
    values_[statement.result] = index;
    const Id more = module_.Compute(spv::OpSLessThan, module_.Type(spv::OpTypeBool), {index, end});
    module_.Do(spv::OpLoopMerge, {after, advance, spv::LoopControlDontUnrollMask});
    module_.Do(spv::OpBranchConditional, {more, body, after});

    module_.StartBlock(body);
    WriteRegion(statement.body);

    FallInto(advance);
    module_.Do(spv::OpIAdd, {IntType(module_), next, index, step});
    module_.Do(spv::OpBranch, {header});
    module_.StartBlock(after);
  }

  void FallInto(Id label) {
    module_.Do(spv::OpBranch, {label});
    module_.StartBlock(label);
  }

  Id Int(uint32_t value) { return IntConstant(module_, value); }

  // Each of these from variables_ on emits code as it is made, so their order matters.
  const simt::Function& function_;
  Module module_;
  std::vector<Id> values_;
  Variables variables_;
  GlobalMemory global_memory_;
  Id thread_;
  Id block_;
  Id block_count_;
};

}  // namespace

WrittenKernel WriteKernel(const simt::Function& function) { return Writer(function).Write(); }

}  // namespace llmc::spirv
