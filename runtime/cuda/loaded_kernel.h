#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/cuda/driver.h"
#include "runtime/plan/plan.h"

namespace llmc {

// The newest cubin that a GPU of this compute capability runs, or else PTX for the driver to
// compile.
absl::StatusOr<const Binary*> ChooseBinary(const Kernel& kernel, int architecture);

// Succeeds if every binary that such a GPU would run has the dependency wait.
absl::Status CheckKernelsWait(const Plan& plan, int architecture);

// Whether a kernel may start while the one before it still runs.
enum class Start { kInTurn, kEarly };

// A plan's kernel in the current context.
class LoadedKernel {
 public:
  static absl::StatusOr<LoadedKernel> Load(const CudaDriver& driver, const Kernel& kernel,
                                           int architecture);

  absl::Status Enqueue(const KernelCall& call, int rows, std::vector<CUdeviceptr> arguments,
                       Start start, CUstream stream) const;

 private:
  LoadedKernel(const CudaDriver& driver, int threads) : driver_(driver), threads_(threads) {}

  const CudaDriver& driver_;
  int threads_;
  DriverHandle<CUmodule> module_{driver_.cuModuleUnload};
  CUfunction function_ = nullptr;
};

}  // namespace llmc
