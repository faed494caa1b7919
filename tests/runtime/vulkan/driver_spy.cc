#include "tests/runtime/vulkan/driver_spy.h"

#include <algorithm>

namespace llmc::vulkan {
namespace {

DriverSpy* spy = nullptr;
Api real;

Api& SharedApi() { return const_cast<Api&>(SharedInstance().value()->api); }

void Count(Api& api) {
  api.vkAllocateMemory = [](auto... arguments) {
    ++spy->allocations;
    if (spy->allocation_result != VK_SUCCESS) return spy->allocation_result;
    return real.vkAllocateMemory(arguments...);
  };
  api.vkCreateComputePipelines = [](auto... arguments) {
    ++spy->pipelines;
    return real.vkCreateComputePipelines(arguments...);
  };
  api.vkBeginCommandBuffer = [](auto... arguments) {
    ++spy->recordings;
    return real.vkBeginCommandBuffer(arguments...);
  };
  api.vkQueueSubmit = [](auto... arguments) {
    if (spy->submission_result != VK_SUCCESS) return spy->submission_result;
    return real.vkQueueSubmit(arguments...);
  };
}

void Disguise(Api& api) {
  api.vkEnumeratePhysicalDevices = [](VkInstance instance, uint32_t* count, VkPhysicalDevice* out) {
    *count = spy->device_count;
    if (out != nullptr) {
      std::fill_n(out, *count,
                  Enumerate<VkPhysicalDevice>(real.vkEnumeratePhysicalDevices, instance).front());
    }
    return VK_SUCCESS;
  };
  // A chain's head is the first member of the struct that holds it all.
  api.vkGetPhysicalDeviceProperties2 = [](VkPhysicalDevice device,
                                          VkPhysicalDeviceProperties2* head) {
    real.vkGetPhysicalDeviceProperties2(device, head);
    head->properties.apiVersion = spy->api_version;
    if (head->pNext != nullptr) spy->edit_properties(*reinterpret_cast<Properties*>(head));
  };
  api.vkGetPhysicalDeviceFeatures2 = [](VkPhysicalDevice device, VkPhysicalDeviceFeatures2* head) {
    real.vkGetPhysicalDeviceFeatures2(device, head);
    spy->edit_features(*reinterpret_cast<Features*>(head));
  };
}

}  // namespace

DriverSpy::DriverSpy() {
  spy = this;
  real = SharedApi();
  Count(SharedApi());
  Disguise(SharedApi());
}

DriverSpy::~DriverSpy() { SharedApi() = real; }

}  // namespace llmc::vulkan
