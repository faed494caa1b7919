// Measures a step's launches on the device's own clock.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/device.h"
#include "runtime/vulkan/context.h"

namespace llmc::vulkan {

class LaunchTimer {
 public:
  static absl::StatusOr<LaunchTimer> Create(const Context& context, int launches);

  // Records a launch, by way of `record`, between two timestamps.
  void Record(VkCommandBuffer commands, int launch, absl::FunctionRef<void()> record);

  // The times of the commands' last run, which must have ended.
  absl::StatusOr<std::vector<LaunchTime>> Read() const;

 private:
  LaunchTimer(const Context& context, Owned<VkQueryPool> stamps, uint32_t stamp_count,
              uint64_t valid_ticks)
      : context_(&context),
        stamps_(std::move(stamps)),
        stamp_count_(stamp_count),
        valid_ticks_(valid_ticks) {}

  const Context* context_;
  Owned<VkQueryPool> stamps_;  // The start and the end of each launch.
  uint32_t stamp_count_;
  uint64_t valid_ticks_;  // A mask: the clock wraps around past it.
  std::vector<int> launches_;
};

}  // namespace llmc::vulkan
