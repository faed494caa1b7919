// Writes a kernel as a SPIR-V module for Vulkan 1.3.
#pragma once

#include <set>

#include "codegen/kernel/ir.h"
#include "codegen/spirv/module.h"

namespace llmc::spirv {

struct WrittenKernel {
  Words words;
  std::set<spv::Capability> capabilities;
};

// The pipeline must ask for full subgroups of the function's width.
WrittenKernel WriteKernel(const simt::Function& function);

}  // namespace llmc::spirv
