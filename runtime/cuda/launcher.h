#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gemm.h"
#include "runtime/cuda/loaded_kernel.h"
#include "runtime/plan/plan.h"

namespace llmc {

// A plan's kernels and library calls, loaded in the current context and bound to its buffers.
class Launcher {
 public:
  // `addresses` has one for each buffer of the plan.
  static absl::StatusOr<Launcher> Load(const CudaDriver& driver, const Plan& plan, int architecture,
                                       std::vector<CUdeviceptr> addresses);

  absl::Status Enqueue(const Launch& launch, int rows, Start start, CUstream stream) const;

 private:
  Launcher() = default;

  std::vector<CUdeviceptr> addresses_;
  std::vector<LoadedKernel> kernels_;
  std::unique_ptr<Gemm> gemm_;  // Null unless the plan needs it.
};

}  // namespace llmc
