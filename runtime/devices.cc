#include "runtime/devices.h"

#include "base/status.h"
#include "runtime/cpu/cpu_device.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/vulkan/vulkan_device.h"

namespace llmc {

absl::StatusOr<std::vector<DeviceInfo>> ListDevices(Target target) {
  switch (target) {
    case Target::kCpu:
      return ListCpuDevices();

    case Target::kCuda:
      return ListCudaDevices();

    case Target::kVulkan:
      return ListVulkanDevices();
  }
  return Unsupported("this release does not know the plan's target; upgrade llmc");
}

absl::StatusOr<DeviceInfo> FindDevice(Target target, int index) {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, ListDevices(target));
  if (index >= 0 && index < devices.size()) return devices[index];
  return absl::NotFoundError(absl::StrCat("there is no ", TargetName(target), " device ", index,
                                          "; `llmrt devices` lists them"));
}

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const DeviceInfo& info, int threads,
                                                   std::optional<bool> dependent_launch) {
  if (dependent_launch.value_or(false) && info.target != Target::kCuda) {
    return Unsupported("--dependent-launch needs a CUDA plan, and this one is for ",
                       TargetName(info.target), "\nLeave it out, or compile with --target cuda.");
  }
  switch (info.target) {
    case Target::kCpu:
      return OpenCpuDevice(threads);

    case Target::kCuda:
      return OpenCudaDevice(info.index, dependent_launch);

    case Target::kVulkan:
      return OpenVulkanDevice(info.index);
  }
  return Unsupported("this release does not know the plan's target; upgrade llmc");
}

}  // namespace llmc
