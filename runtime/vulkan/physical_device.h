// What a device is and has, before it is opened.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/vulkan/api.h"
#include "runtime/vulkan/kernel_interface.h"

namespace llmc::vulkan {

// Links a struct of this shape into the list that Vulkan walks, and returns its head.
template <typename Chained>
auto* Chain(Chained& structs) {
  structs.core.pNext = &structs.v11;
  structs.v11.pNext = &structs.v12;
  structs.v12.pNext = &structs.v13;
  return &structs.core;
}

struct Features {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  // An extension's, so it is chained only for a device that has that.
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
};

struct Properties {
  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills in its id.
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
};

struct PhysicalDevice {
  const Api* api;
  VkPhysicalDevice handle;
  Properties properties;
  Features features;
  VkPhysicalDeviceMemoryProperties memory;
  uint32_t heap;          // The largest device-local one, which holds the whole plan.
  uint32_t queue_family;  // One that computes.

  const char* name() const { return properties.core.properties.deviceName; }
  VkPhysicalDeviceType type() const { return properties.core.properties.deviceType; }
  const VkPhysicalDeviceLimits& limits() const { return properties.core.properties.limits; }
  uint64_t heap_bytes() const { return memory.memoryHeaps[heap].size; }
  uint64_t allocation_limit() const {
    return std::min(properties.v11.maxMemoryAllocationSize, properties.v13.maxBufferSize);
  }

  // Whether a pipeline may ask for its subgroup width.
  bool CanPinSubgroups() const;
  // Those of kSubgroupWidths that kernels can count on here, in the same order.
  std::vector<int> SubgroupWidths() const;
  // Whether kernels for those cooperative matrices can run here.
  bool Multiplies(const MatrixKind& kind) const;
  // What this process may still allocate from the heap.
  uint64_t FreeBytes() const;
};

// The devices with Vulkan 1.3: discrete GPUs first, software last. Never empty.
absl::StatusOr<std::vector<PhysicalDevice>> FindPhysicalDevices();

}  // namespace llmc::vulkan
