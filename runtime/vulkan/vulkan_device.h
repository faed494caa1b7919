#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace llmc {

// Discrete GPUs come first, and drivers that run on the CPU last. Never empty.
absl::StatusOr<std::vector<DeviceInfo>> ListVulkanDevices();

absl::StatusOr<std::unique_ptr<Device>> OpenVulkanDevice(int index);

}  // namespace llmc
