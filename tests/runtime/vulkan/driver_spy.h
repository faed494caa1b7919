#pragma once

#include <functional>

#include "runtime/vulkan/api.h"
#include "runtime/vulkan/physical_device.h"

namespace llmc::vulkan {

// While it lives, it counts the runtime's calls to the real driver and changes the answers, by
// taking the place of some entries in the function table.
struct DriverSpy {
  DriverSpy();
  DriverSpy(const DriverSpy&) = delete;
  DriverSpy& operator=(const DriverSpy&) = delete;
  ~DriverSpy();

  int allocations = 0;
  int pipelines = 0;
  int recordings = 0;

  int device_count = 1;  // The real device is listed this many times.
  uint32_t api_version = kApiVersion;
  VkResult allocation_result = VK_SUCCESS;
  VkResult submission_result = VK_SUCCESS;
  // Each is called once for each device of each listing.
  std::function<void(Properties&)> edit_properties = [](Properties&) {};
  std::function<void(Features&)> edit_features = [](Features&) {};
};

}  // namespace llmc::vulkan
