#include "runtime/vulkan/physical_device.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"

namespace llmc::vulkan {
namespace {

uint32_t LargestLocalHeap(const VkPhysicalDeviceMemoryProperties& memory) {
  const auto local_bytes = [](const VkMemoryHeap& heap) {
    return heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT ? heap.size : 0;
  };
  const VkMemoryHeap* heaps = memory.memoryHeaps;
  return std::ranges::max_element(heaps, heaps + memory.memoryHeapCount, {}, local_bytes) - heaps;
}

bool HasExtension(const PhysicalDevice& device, std::string_view name) {
  const auto extensions = Enumerate<VkExtensionProperties>(
      device.api->vkEnumerateDeviceExtensionProperties, device.handle, nullptr);
  return std::ranges::any_of(extensions,
                             [&](const auto& each) { return each.extensionName == name; });
}

absl::StatusOr<PhysicalDevice> Describe(const Api& api, VkPhysicalDevice handle) {
  PhysicalDevice device{.api = &api, .handle = handle};
  // The newer structs may be chained only once the version is known.
  api.vkGetPhysicalDeviceProperties2(handle, &device.properties.core);
  if (device.properties.core.properties.apiVersion < kApiVersion) {
    return Unsupported(device.name(), " lacks Vulkan 1.3; update its driver");
  }
  api.vkGetPhysicalDeviceProperties2(handle, Chain(device.properties));
  if (HasExtension(device, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) {
    device.features.v13.pNext = &device.features.matrices;
  }
  api.vkGetPhysicalDeviceFeatures2(handle, Chain(device.features));

  VkPhysicalDeviceMemoryProperties2 memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  api.vkGetPhysicalDeviceMemoryProperties2(handle, &memory);
  device.memory = memory.memoryProperties;
  device.heap = LargestLocalHeap(device.memory);

  const auto families =
      Enumerate<VkQueueFamilyProperties>(api.vkGetPhysicalDeviceQueueFamilyProperties, handle);
  const auto family = std::ranges::find_if(
      families, [](const auto& each) { return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end()) return Unsupported(device.name(), " has no compute queue");
  device.queue_family = family - families.begin();
  return device;
}

// Higher is better.
std::pair<int, uint64_t> Merit(const PhysicalDevice& device) {
  const int kind = device.type() == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 2
                   : device.type() == VK_PHYSICAL_DEVICE_TYPE_CPU        ? 0
                                                                         : 1;
  return {kind, device.heap_bytes()};
}

}  // namespace

bool PhysicalDevice::CanPinSubgroups() const {
  return (properties.v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
}

std::vector<int> PhysicalDevice::SubgroupWidths() const {
  const int least = properties.v13.minSubgroupSize;
  const int most = properties.v13.maxSubgroupSize;
  std::vector<int> widths;
  if (least != most && !CanPinSubgroups()) return widths;
  for (const int width : kSubgroupWidths) {
    if (least <= width && width <= most) widths.push_back(width);
  }
  return widths;
}

bool PhysicalDevice::Multiplies(const MatrixKind& kind) const {
  if (!features.matrices.cooperativeMatrix || !features.v12.shaderFloat16 ||
      !features.v12.vulkanMemoryModel || limits().maxComputeSharedMemorySize < kind.shared_bytes) {
    return false;
  }
  uint32_t count = 0;
  api->vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(handle, &count, nullptr);
  std::vector<VkCooperativeMatrixPropertiesKHR> shapes(count);
  for (auto& shape : shapes) shape.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
  api->vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(handle, &count, shapes.data());
  return std::ranges::any_of(shapes, [&](const VkCooperativeMatrixPropertiesKHR& shape) {
    return shape.MSize == kind.side && shape.NSize == kind.side && shape.KSize == kind.side &&
           shape.AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           shape.BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           shape.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape.ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR && !shape.saturatingAccumulation &&
           shape.scope == VK_SCOPE_SUBGROUP_KHR;
  });
}

uint64_t PhysicalDevice::FreeBytes() const {
  if (!HasExtension(*this, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return heap_bytes();
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 query{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                          &budget};
  api->vkGetPhysicalDeviceMemoryProperties2(handle, &query);
  return budget.heapBudget[heap] - std::min(budget.heapBudget[heap], budget.heapUsage[heap]);
}

absl::StatusOr<std::vector<PhysicalDevice>> FindPhysicalDevices() {
  ASSIGN_OR_RETURN(const Instance* instance, SharedInstance());
  absl::Status why_none =
      absl::NotFoundError("the Vulkan drivers found no device; install the GPU's driver");
  std::vector<PhysicalDevice> devices;
  for (VkPhysicalDevice handle : Enumerate<VkPhysicalDevice>(
           instance->api.vkEnumeratePhysicalDevices, instance->handle.get())) {
    const absl::StatusOr<PhysicalDevice> device = Describe(instance->api, handle);
    if (device.ok()) {
      devices.push_back(*device);
    } else {
      why_none = device.status();
    }
  }
  if (devices.empty()) return why_none;
  std::ranges::stable_sort(devices, std::greater(), Merit);
  return devices;
}

}  // namespace llmc::vulkan
