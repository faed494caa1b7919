// The processor as a device.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/device.h"

namespace llmc {

absl::StatusOr<std::vector<DeviceInfo>> ListCpuDevices();

// 0 threads takes the physical cores that the process may use.
absl::StatusOr<std::unique_ptr<cpu::ThreadPool>> StartCpuThreads(int threads);
absl::StatusOr<std::unique_ptr<Device>> OpenCpuDevice(int threads);

}  // namespace llmc
