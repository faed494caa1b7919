// Large matrix products, through cuBLASLt.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "runtime/cuda/driver.h"
#include "runtime/plan/plan.h"

namespace llmc {

// What NVIDIA recommends for Hopper; earlier GPUs use less.
inline constexpr uint64_t kGemmWorkspaceBytes = 32 << 20;

struct GemmOperands {
  CUdeviceptr input;
  CUdeviceptr weights;
  CUdeviceptr output;
  CUdeviceptr bias;  // If the call has an epilogue.
};

class Gemm {
 public:
  // Loads cuBLASLt and allocates its workspace, in the current context.
  static absl::StatusOr<std::unique_ptr<Gemm>> Create(const CudaDriver& driver);

  virtual ~Gemm() = default;

  // All products share the workspace, so they must go to one stream.
  virtual absl::Status Enqueue(const GemmCall& call, int rows, const GemmOperands& operands,
                               CUstream stream) const = 0;
};

}  // namespace llmc
