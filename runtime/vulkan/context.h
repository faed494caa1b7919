// An opened device with its one queue.
#pragma once

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "runtime/vulkan/api.h"
#include "runtime/vulkan/physical_device.h"

namespace llmc::vulkan {

// One side of a barrier.
struct Access {
  VkPipelineStageFlags stages;
  VkAccessFlags kinds;

  constexpr Access operator|(Access other) const {
    return {stages | other.stages, kinds | other.kinds};
  }
};

inline constexpr Access kKernels = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
inline constexpr Access kCopies = {VK_PIPELINE_STAGE_TRANSFER_BIT,
                                   VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
inline constexpr Access kHostReads = {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT};

// It must outlive everything made from it, and be idle when any of that is destroyed.
class Context {
 public:
  static absl::StatusOr<std::unique_ptr<Context>> Open(const PhysicalDevice& physical,
                                                       Features features);

  const Api& api() const { return *physical_.api; }
  const PhysicalDevice& physical() const { return physical_; }
  VkDevice device() const { return device_.get(); }

  template <typename Handle>
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  template <typename Handle>
  Owned<Handle> Own(Handle handle, Destroy<Handle> destroy) const {
    return {handle,
            [device = device(), destroy](Handle owned) { destroy(device, owned, nullptr); }};
  }

  template <typename Info, typename Handle>
  absl::StatusOr<Owned<Handle>> Create(VkResult (*create)(VkDevice, const Info*,
                                                          const VkAllocationCallbacks*, Handle*),
                                       Destroy<Handle> destroy, const Info& info,
                                       std::string_view action) const {
    Handle handle = nullptr;
    RETURN_IF_ERROR(Check(create(device(), &info, nullptr, &handle), action));
    return Own(handle, destroy);
  }

  // The commands can be submitted again whenever their last run has finished.
  absl::StatusOr<Owned<VkCommandBuffer>> Record(
      absl::FunctionRef<void(VkCommandBuffer)> record) const;
  // Orders all earlier commands of the queue, not only those of the same buffer.
  void Barrier(VkCommandBuffer commands, Access before, Access after) const;

  absl::Status Submit(VkCommandBuffer commands, VkFence done = nullptr) const;
  absl::Status WaitUntilIdle() const;

 private:
  explicit Context(const PhysicalDevice& physical) : physical_(physical) {}

  PhysicalDevice physical_;
  Owned<VkDevice> device_;
  VkQueue queue_ = nullptr;
  Owned<VkCommandPool> pool_;
};

}  // namespace llmc::vulkan
