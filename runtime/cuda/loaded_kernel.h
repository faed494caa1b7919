#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/cuda/driver.h"
#include "runtime/plan/plan.h"

namespace llmc {

// The newest cubin that a GPU of this compute capability runs, or else PTX for the driver to
// compile.
absl::StatusOr<const Binary*> ChooseBinary(const Kernel& kernel, int architecture);

// A plan's kernel in the current context.
class LoadedKernel {
 public:
  static absl::StatusOr<LoadedKernel> Load(const CudaDriver& driver, const Kernel& kernel,
                                           int architecture);

  absl::Status Enqueue(const KernelCall& call, int rows, std::vector<CUdeviceptr> arguments,
                       CUstream stream) const;

 private:
  LoadedKernel(const CudaDriver& driver, int threads) : driver_(driver), threads_(threads) {}

  const CudaDriver& driver_;
  int threads_;
  DriverHandle<CUmodule> module_{driver_.cuModuleUnload};
  CUfunction function_ = nullptr;
};

}  // namespace llmc
