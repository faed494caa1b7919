#pragma once

#include <string>

#include "codegen/kernel/ir.h"

namespace llmc {

inline constexpr int kWarpThreads = 32;

// A kernel built for subgroups of kWarpThreads, as CUDA C++ that needs only prelude.cuh before it.
std::string PrintCuda(const simt::Function& function);

}  // namespace llmc
