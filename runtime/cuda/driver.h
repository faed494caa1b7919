// The CUDA driver, loaded on demand.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "runtime/cuda/api.h"

// clang-format off
#define LLMC_CUDA_DRIVER_FUNCTIONS(apply) \
  apply(cuCtxSetCurrent)                  \
  apply(cuDeviceGet)                      \
  apply(cuDeviceGetAttribute)             \
  apply(cuDeviceGetCount)                 \
  apply(cuDeviceGetName)                  \
  apply(cuDevicePrimaryCtxRelease)        \
  apply(cuDevicePrimaryCtxRetain)         \
  apply(cuDeviceTotalMem)                 \
  apply(cuEventCreate)                    \
  apply(cuEventDestroy)                   \
  apply(cuEventElapsedTime)               \
  apply(cuEventRecordWithFlags)           \
  apply(cuEventSynchronize)               \
  apply(cuGraphDestroy)                   \
  apply(cuGraphExecDestroy)               \
  apply(cuGraphInstantiate)               \
  apply(cuGraphLaunch)                    \
  apply(cuInit)                           \
  apply(cuLaunchKernelEx)                 \
  apply(cuMemAlloc)                       \
  apply(cuMemAllocHost)                   \
  apply(cuMemFree)                        \
  apply(cuMemFreeHost)                    \
  apply(cuMemGetInfo)                     \
  apply(cuMemcpyDtoHAsync)                \
  apply(cuMemcpyHtoDAsync)                \
  apply(cuMemsetD8Async)                  \
  apply(cuModuleGetFunction)              \
  apply(cuModuleLoadData)                 \
  apply(cuModuleUnload)                   \
  apply(cuStreamBeginCapture)             \
  apply(cuStreamCreate)                   \
  apply(cuStreamDestroy)                  \
  apply(cuStreamEndCapture)               \
  apply(cuStreamSynchronize)
// clang-format on

namespace llmc {

// Spells the driver's 13000 as "13.0".
std::string CudaVersionName(int version);

template <typename Handle>
using DriverHandle = Owned<CUresult, Handle>;

struct CudaDriver {
  // Returns a driver that is initialized and recent enough.
  static absl::StatusOr<CudaDriver> Load();

  // `purpose` completes "memory for ..." in the error.
  absl::Status Allocate(uint64_t bytes, std::string_view purpose,
                        DriverHandle<CUdeviceptr>& memory) const;

  int version = 0;  // The newest CUDA that it supports.
  LLMC_CUDA_DRIVER_FUNCTIONS(LLMC_DECLARE_API_FUNCTION)
};

// A share in a device's primary context, the one that cuBLASLt works in.
class CudaContext {
 public:
  explicit CudaContext(const CudaDriver& driver) : driver_(driver) {}
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

  absl::Status Retain(CUdevice device);
  // The driver keeps a current context for each thread, so every entry point starts with this.
  absl::Status MakeCurrent() const { return driver_.cuCtxSetCurrent(context_); }

 private:
  const CudaDriver& driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

}  // namespace llmc
