// Moves bytes to and from device-local memory, outside of steps.
#pragma once

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/vulkan/allocation.h"

namespace llmc::vulkan {

// The device is idle before and after each call.
class Transfers {
 public:
  static absl::StatusOr<Transfers> Create(const Context& context);

  // Reading a mapped file, staging it and the transfers from there all overlap.
  absl::Status Upload(absl::Span<const uint8_t> bytes, Location to) const;
  absl::Status Download(Location from, absl::Span<uint8_t> bytes) const;
  absl::Status Zero(Location start, uint64_t bytes) const;

 private:
  Transfers(const Context& context, Allocation staging)
      : context_(&context), staging_(std::move(staging)) {}

  // Runs a transfer command to its end, and calls `meanwhile` as it runs.
  absl::Status Execute(
      absl::FunctionRef<void(VkCommandBuffer)> record,
      absl::FunctionRef<void()> meanwhile = [] {}) const;

  const Context* context_;
  Allocation staging_;  // Two chunks: the host fills one while the device empties the other.
};

}  // namespace llmc::vulkan
