#include "runtime/vulkan/allocation.h"

#include <string>

#include "base/byte_count.h"

namespace llmc::vulkan {
namespace {

// Drivers list plainer and faster types first, so the first that suits is the best.
absl::StatusOr<uint32_t> ChooseMemoryType(const PhysicalDevice& device, uint32_t allowed_types,
                                          bool on_device) {
  constexpr VkMemoryPropertyFlags kMappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  const VkMemoryPropertyFlags needed = on_device ? kLocal : kMappable;
  const VkMemoryPropertyFlags best =
      on_device ? needed : needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  for (const VkMemoryPropertyFlags flags : {best, needed}) {
    for (uint32_t index = 0; index < device.memory.memoryTypeCount; ++index) {
      const VkMemoryType& type = device.memory.memoryTypes[index];
      const bool suits = (allowed_types >> index & 1) && (type.propertyFlags & flags) == flags;
      if (suits && (!on_device || type.heapIndex == device.heap)) return index;
    }
  }
  return Unsupported(device.name(), " has no memory type that suits a buffer");
}

absl::Status CheckSize(const PhysicalDevice& device, uint64_t bytes) {
  if (bytes <= device.allocation_limit()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("a buffer of ", FormatBytes(bytes),
                   " exceeds the maxMemoryAllocationSize or maxBufferSize of ", device.name(), " (",
                   FormatBytes(device.allocation_limit()),
                   "); lower the context with -c, or use a smaller model"));
}

}  // namespace

absl::StatusOr<Allocation> Allocation::OnDevice(const Context& context, uint64_t bytes) {
  return Create(context, bytes, {.on_device = true, .for_kernels = true});
}

absl::StatusOr<Allocation> Allocation::OnHost(const Context& context, uint64_t bytes) {
  return Create(context, bytes, {.on_device = false, .for_kernels = false});
}

absl::StatusOr<Allocation> Allocation::OnHostForKernels(const Context& context, uint64_t bytes) {
  return Create(context, bytes, {.on_device = false, .for_kernels = true});
}

absl::StatusOr<Allocation> Allocation::Create(const Context& context, uint64_t bytes, Kind kind) {
  Allocation allocation;
  RETURN_IF_ERROR(allocation.Allocate(context, bytes, kind));
  if (kind.for_kernels) {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = allocation.buffer_.get()};
    allocation.address_ = context.api().vkGetBufferDeviceAddress(context.device(), &info);
  }
  if (!kind.on_device) {
    RETURN_IF_ERROR(Check(context.api().vkMapMemory(context.device(), allocation.memory_.get(), 0,
                                                    VK_WHOLE_SIZE, 0, &allocation.mapped_),
                          "map memory"));
  }
  return allocation;
}

absl::Status Allocation::Allocate(const Context& context, uint64_t bytes, Kind kind) {
  RETURN_IF_ERROR(CheckSize(context.physical(), bytes));
  const Api& api = context.api();
  const std::string action =
      absl::StrCat("allocate ", FormatBytes(bytes), " on the ", kind.on_device ? "device" : "host");
  VkBufferCreateInfo buffer{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = bytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (kind.for_kernels) {
    buffer.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }
  ASSIGN_OR_RETURN(buffer_,
                   context.Create(api.vkCreateBuffer, api.vkDestroyBuffer, buffer, action));

  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(context.device(), buffer_.get(), &needs);
  const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                            .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                              .pNext = kind.for_kernels ? &addressed : nullptr,
                              .allocationSize = needs.size};
  ASSIGN_OR_RETURN(memory.memoryTypeIndex,
                   ChooseMemoryType(context.physical(), needs.memoryTypeBits, kind.on_device));
  ASSIGN_OR_RETURN(memory_, context.Create(api.vkAllocateMemory, api.vkFreeMemory, memory, action));
  return Check(api.vkBindBufferMemory(context.device(), buffer_.get(), memory_.get(), 0), action);
}

void RecordCopy(const Context& context, VkCommandBuffer commands, Location from, Location to,
                uint64_t bytes) {
  const VkBufferCopy region{.srcOffset = from.offset, .dstOffset = to.offset, .size = bytes};
  context.api().vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
}

}  // namespace llmc::vulkan
