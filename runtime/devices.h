// Finds and opens the devices of any target.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace llmc {

// Never empty: where there is no device, the error says what is missing.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices(Target target);

// `threads` applies to the CPU, where 0 takes the physical cores that the process may use.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const DeviceInfo& info, int threads);

}  // namespace llmc
