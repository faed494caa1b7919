#pragma once

#include <string>

#include "runtime/plan/plan.h"

namespace llmc {

// What reports call the code that a launch runs.
inline std::string CallName(const Plan& plan, const Call& call) {
  if (const KernelCall* kernel = call.AsKernelCall()) return plan.kernels[kernel->kernel].name;
  if (const CpuCall* cpu = call.AsCpuCall()) return schema::EnumNameTask(cpu->task.type);
  return "cublasLtMatmul";
}

}  // namespace llmc
