#pragma once

#include "codegen/kernel/ir.h"
#include "codegen/spirv/module.h"

namespace llmc::spirv {

// Emits an operation whose result depends on nothing but its operands, of which the first has the
// scalar type `input`.
Id WriteArithmetic(Module& module, simt::Op op, simt::Scalar input, Id result_type,
                   Operands operands);

}  // namespace llmc::spirv
