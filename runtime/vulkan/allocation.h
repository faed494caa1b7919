#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "runtime/vulkan/context.h"

namespace llmc::vulkan {

// A position in a VkBuffer.
struct Location {
  VkBuffer buffer = nullptr;
  uint64_t offset = 0;
  VkDeviceAddress address = 0;  // Of the position, in memory that kernels can reach.
  uint8_t* mapped = nullptr;    // Of the position, in memory on the host.

  Location operator+(uint64_t bytes) const {
    return {buffer, offset + bytes, address + bytes, mapped == nullptr ? nullptr : mapped + bytes};
  }
};

// A VkBuffer with memory of its own.
class Allocation {
 public:
  static absl::StatusOr<Allocation> OnDevice(const Context& context, uint64_t bytes);
  // Mapped and coherent, and cached where the device allows: uncached reads are very slow.
  static absl::StatusOr<Allocation> OnHost(const Context& context, uint64_t bytes);
  // The same, with an address for kernels.
  static absl::StatusOr<Allocation> OnHostForKernels(const Context& context, uint64_t bytes);

  Location start() const { return {buffer_.get(), 0, address_, static_cast<uint8_t*>(mapped_)}; }
  void* mapped() const { return mapped_; }

 private:
  struct Kind {
    bool on_device;
    bool for_kernels;
  };

  static absl::StatusOr<Allocation> Create(const Context& context, uint64_t bytes, Kind kind);
  absl::Status Allocate(const Context& context, uint64_t bytes, Kind kind);

  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  VkDeviceAddress address_ = 0;
  void* mapped_ = nullptr;
};

void RecordCopy(const Context& context, VkCommandBuffer commands, Location from, Location to,
                uint64_t bytes);

}  // namespace llmc::vulkan
