#include "runtime/vulkan/context.h"

#include "absl/memory/memory.h"

namespace llmc::vulkan {
namespace {

absl::StatusOr<Owned<VkDevice>> CreateDevice(const PhysicalDevice& physical, Features& features) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = physical.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const bool matrices = features.matrices.cooperativeMatrix;
  const char* const extension = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
  features.v13.pNext = matrices ? &features.matrices : nullptr;
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = Chain(features),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = matrices ? 1U : 0U,
                                .ppEnabledExtensionNames = &extension};
  VkDevice device = nullptr;
  RETURN_IF_ERROR(Check(physical.api->vkCreateDevice(physical.handle, &info, nullptr, &device),
                        absl::StrCat("open ", physical.name())));
  const auto destroy = physical.api->vkDestroyDevice;
  return Owned<VkDevice>(device, [destroy](VkDevice owned) { destroy(owned, nullptr); });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Open(const PhysicalDevice& physical,
                                                       Features features) {
  const Api& api = *physical.api;
  auto context = absl::WrapUnique(new Context(physical));
  ASSIGN_OR_RETURN(context->device_, CreateDevice(physical, features));
  api.vkGetDeviceQueue(context->device(), physical.queue_family, 0, &context->queue_);
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = physical.queue_family};
  ASSIGN_OR_RETURN(context->pool_,
                   context->Create(api.vkCreateCommandPool, api.vkDestroyCommandPool, pool,
                                   "create a command pool"));
  return context;
}

absl::StatusOr<Owned<VkCommandBuffer>> Context::Record(
    absl::FunctionRef<void(VkCommandBuffer)> record) const {
  constexpr std::string_view kAction = "record commands";
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                         .commandBufferCount = 1};
  VkCommandBuffer handle = nullptr;
  RETURN_IF_ERROR(Check(api().vkAllocateCommandBuffers(device(), &info, &handle), kAction));
  Owned<VkCommandBuffer> commands(handle, [this](VkCommandBuffer owned) {
    api().vkFreeCommandBuffers(device(), pool_.get(), 1, &owned);
  });
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  RETURN_IF_ERROR(Check(api().vkBeginCommandBuffer(handle, &begin), kAction));
  record(handle);
  RETURN_IF_ERROR(Check(api().vkEndCommandBuffer(handle), kAction));
  return commands;
}

void Context::Barrier(VkCommandBuffer commands, Access before, Access after) const {
  // Earlier reads need only have ended, which the stages see to.
  constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = before.kinds & kWrites,
                                .dstAccessMask = after.kinds};
  api().vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &barrier, 0, nullptr, 0,
                             nullptr);
}

absl::Status Context::Submit(VkCommandBuffer commands, VkFence done) const {
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands};
  return Check(api().vkQueueSubmit(queue_, 1, &info, done), "submit commands");
}

absl::Status Context::WaitUntilIdle() const {
  return Check(api().vkQueueWaitIdle(queue_), "finish its commands");
}

}  // namespace llmc::vulkan
