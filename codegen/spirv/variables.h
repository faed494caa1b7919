// A kernel's locals and shared arrays, and the barriers that order accesses to them.
#pragma once

#include <vector>

#include "codegen/kernel/ir.h"
#include "codegen/spirv/module.h"

namespace llmc::spirv {

class Variables {
 public:
  // Declares them, which must come before any code.
  Variables(Module& module, const std::vector<simt::Variable>& variables);

  Id Load(const simt::Statement& statement, Operands indices, Id type);
  void Store(const simt::Statement& statement, Operands indices, Id value);
  void Barrier(spv::Scope scope);

 private:
  Id PointerTo(int variable, Operands indices);
  // Cooperative matrices bring Vulkan's memory model, in which a barrier orders only the accesses
  // that say so. A kernel that has them keeps some in locals, so this is known from the start.
  bool HasExplicitVisibility() const { return module_.Has(spv::CapabilityVulkanMemoryModel); }
  // Adds what follows the pointer and any value: a matrix's layout, and the kind of access.
  Words Qualified(const simt::Statement& statement, Words operands);

  Module& module_;
  const std::vector<simt::Variable>& variables_;
  std::vector<Id> ids_;
};

}  // namespace llmc::spirv
