#include "codegen/spirv/variables.h"

#include "codegen/spirv/types.h"

namespace llmc::spirv {
namespace {

using simt::Op;

bool IsShared(const simt::Variable& variable) { return variable.storage == simt::Storage::kShared; }

spv::StorageClass StorageOf(const simt::Variable& variable) {
  return IsShared(variable) ? spv::StorageClassWorkgroup : spv::StorageClassFunction;
}

bool MovesMatrix(Op op) { return op != Op::kLoad && op != Op::kStore; }

}  // namespace

Variables::Variables(Module& module, const std::vector<simt::Variable>& variables)
    : module_(module), variables_(variables) {
  for (const simt::Variable& variable : variables) {
    Id type = TypeOf(module, variable.type);
    if (IsShared(variable)) {
      type = module.Type(spv::OpTypeArray, {type, IntConstant(module, variable.length)});
    }
    ids_.push_back(module.Variable(StorageOf(variable), type));
  }
}

Id Variables::Load(const simt::Statement& statement, Operands indices, Id type) {
  return module_.Compute(MovesMatrix(statement.op) ? spv::OpCooperativeMatrixLoadKHR : spv::OpLoad,
                         type, Qualified(statement, {PointerTo(statement.target, indices)}));
}

void Variables::Store(const simt::Statement& statement, Operands indices, Id value) {
  module_.Do(MovesMatrix(statement.op) ? spv::OpCooperativeMatrixStoreKHR : spv::OpStore,
             Qualified(statement, {PointerTo(statement.target, indices), value}));
}

void Variables::Barrier(spv::Scope scope) {
  uint32_t semantics =
      spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsWorkgroupMemoryMask;
  if (HasExplicitVisibility()) {
    semantics |= spv::MemorySemanticsMakeAvailableMask | spv::MemorySemanticsMakeVisibleMask;
  }
  const Id threads = IntConstant(module_, scope);
  module_.Do(spv::OpControlBarrier, {threads, threads, IntConstant(module_, semantics)});
}

// One index selects an element, and a second one a lane of it.
Id Variables::PointerTo(int variable, Operands indices) {
  if (indices.empty()) return ids_[variable];
  simt::Type part = variables_[variable].type;
  if (indices.size() == 2) part.lanes = 1;
  Words chain = {ids_[variable]};
  chain.insert(chain.end(), indices.begin(), indices.end());
  const Id pointer = module_.PointerType(StorageOf(variables_[variable]), TypeOf(module_, part));
  return module_.Compute(spv::OpAccessChain, pointer, chain);
}

Words Variables::Qualified(const simt::Statement& statement, Words operands) {
  if (MovesMatrix(statement.op)) {
    operands.push_back(IntConstant(module_, statement.op == Op::kLoadColumns
                                                ? spv::CooperativeMatrixLayoutColumnMajorKHR
                                                : spv::CooperativeMatrixLayoutRowMajorKHR));
    operands.push_back(IntConstant(module_, statement.immediate));
  }
  if (HasExplicitVisibility() && IsShared(variables_[statement.target])) {
    operands.push_back(spv::MemoryAccessNonPrivatePointerMask);
  }
  return operands;
}

}  // namespace llmc::spirv
