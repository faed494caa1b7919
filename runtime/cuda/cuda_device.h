// NVIDIA GPUs, through the driver API.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace llmc {

// The GPUs of sm_80 and later, in the driver's order, which by default puts the fastest first.
// Their variant is the compute capability.
absl::StatusOr<std::vector<DeviceInfo>> ListCudaDevices();

// With `dependent_launch` true, a plan that cannot overlap its launches on this GPU fails to load.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int index,
                                                       std::optional<bool> dependent_launch = {});

}  // namespace llmc
