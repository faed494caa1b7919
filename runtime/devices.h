// Finds and opens the devices of any target.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace llmc {

// Never empty: where there is no device, the error says what is missing.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices(Target target);

// The one that `llmrt devices` gives this number.
absl::StatusOr<DeviceInfo> FindDevice(Target target, int index);

// `threads` applies to the CPU and `dependent_launch` to CUDA, as EngineOptions describes them.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const DeviceInfo& info, int threads,
                                                   std::optional<bool> dependent_launch);

}  // namespace llmc
