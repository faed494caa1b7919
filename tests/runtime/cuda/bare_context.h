// For tests that call the driver themselves, with no plan.
#pragma once

#include <vector>

#include "absl/log/check.h"
#include "runtime/cuda/driver.h"

namespace llmc {

struct BareContext {
  BareContext() {
    CHECK_OK(context.Retain(0));
    CHECK_OK(driver.cuStreamCreate(stream.out(), CU_STREAM_NON_BLOCKING));
  }

  // Returns new device memory that holds the values.
  template <typename T>
  CUdeviceptr Write(const std::vector<T>& values) {
    const size_t bytes = values.size() * sizeof(T);
    DriverHandle<CUdeviceptr>& memory = allocations.emplace_back(driver.cuMemFree);
    CHECK_OK(driver.Allocate(bytes, "a test", memory));
    CHECK_OK(driver.cuMemcpyHtoDAsync(memory.get(), values.data(), bytes, stream.get()));
    return memory.get();
  }

  template <typename T>
  std::vector<T> Read(CUdeviceptr address, size_t count) {
    std::vector<T> values(count);
    CHECK_OK(driver.cuMemcpyDtoHAsync(values.data(), address, count * sizeof(T), stream.get()));
    return values;
  }

  const CudaDriver driver = CudaDriver::Load().value();
  CudaContext context{driver};
  DriverHandle<CUstream> stream{driver.cuStreamDestroy};
  std::vector<DriverHandle<CUdeviceptr>> allocations;
};

}  // namespace llmc
