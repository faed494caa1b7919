// The Vulkan C API, reached through a loader that is opened on demand. (Vulkan-Hpp would add five
// seconds to the compile of each file that includes it.)
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "vulkan/vulkan_core.h"

#define LLMC_VULKAN_FUNCTIONS(X)                       \
  X(vkAllocateCommandBuffers)                          \
  X(vkAllocateMemory)                                  \
  X(vkBeginCommandBuffer)                              \
  X(vkBindBufferMemory)                                \
  X(vkCmdBindPipeline)                                 \
  X(vkCmdCopyBuffer)                                   \
  X(vkCmdDispatch)                                     \
  X(vkCmdFillBuffer)                                   \
  X(vkCmdPipelineBarrier)                              \
  X(vkCmdPushConstants)                                \
  X(vkCmdResetQueryPool)                               \
  X(vkCmdWriteTimestamp)                               \
  X(vkCreateBuffer)                                    \
  X(vkCreateCommandPool)                               \
  X(vkCreateComputePipelines)                          \
  X(vkCreateDevice)                                    \
  X(vkCreateFence)                                     \
  X(vkCreatePipelineLayout)                            \
  X(vkCreateQueryPool)                                 \
  X(vkCreateShaderModule)                              \
  X(vkDestroyBuffer)                                   \
  X(vkDestroyCommandPool)                              \
  X(vkDestroyDevice)                                   \
  X(vkDestroyFence)                                    \
  X(vkDestroyInstance)                                 \
  X(vkDestroyPipeline)                                 \
  X(vkDestroyPipelineLayout)                           \
  X(vkDestroyQueryPool)                                \
  X(vkDestroyShaderModule)                             \
  X(vkEndCommandBuffer)                                \
  X(vkEnumerateDeviceExtensionProperties)              \
  X(vkEnumeratePhysicalDevices)                        \
  X(vkFreeCommandBuffers)                              \
  X(vkFreeMemory)                                      \
  X(vkGetBufferDeviceAddress)                          \
  X(vkGetBufferMemoryRequirements)                     \
  X(vkGetDeviceQueue)                                  \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(vkGetPhysicalDeviceFeatures2)                      \
  X(vkGetPhysicalDeviceMemoryProperties2)              \
  X(vkGetPhysicalDeviceProperties2)                    \
  X(vkGetPhysicalDeviceQueueFamilyProperties)          \
  X(vkGetQueryPoolResults)                             \
  X(vkMapMemory)                                       \
  X(vkQueueSubmit)                                     \
  X(vkQueueWaitIdle)                                   \
  X(vkResetFences)                                     \
  X(vkWaitForFences)

namespace llmc::vulkan {

inline constexpr uint32_t kApiVersion = VK_API_VERSION_1_3;

struct Api {
#define LLMC_DECLARE(name) PFN_##name name = nullptr;
  LLMC_VULKAN_FUNCTIONS(LLMC_DECLARE)
#undef LLMC_DECLARE
};

// A handle with the call that destroys it.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

struct Instance {
  Api api;
  Owned<VkInstance> handle;
};

absl::StatusOr<Instance> CreateInstance(const std::string& loader_name);

// One instance serves the whole process, since each new one loads every installed driver again.
absl::StatusOr<const Instance*> SharedInstance();

// `action` completes "Vulkan could not ...".
absl::Status Check(VkResult result, std::string_view action);

// Makes the two calls, for the count and for the items, that a list takes in Vulkan.
template <typename Item, typename Function, typename... Arguments>
std::vector<Item> Enumerate(Function function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

}  // namespace llmc::vulkan
