#include "runtime/vulkan/launch_timer.h"

#include <algorithm>

namespace llmc::vulkan {

absl::StatusOr<LaunchTimer> LaunchTimer::Create(const Context& context, int launches) {
  const Api& api = context.api();
  const PhysicalDevice& physical = context.physical();
  const auto families = Enumerate<VkQueueFamilyProperties>(
      api.vkGetPhysicalDeviceQueueFamilyProperties, physical.handle);
  const uint32_t bits = families[physical.queue_family].timestampValidBits;
  if (bits == 0) return Unsupported(physical.name(), " has no timestamps to time kernels with");

  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 2U * std::max(launches, 1)};
  ASSIGN_OR_RETURN(
      Owned<VkQueryPool> stamps,
      context.Create(api.vkCreateQueryPool, api.vkDestroyQueryPool, info, "create timestamps"));
  return LaunchTimer(context, std::move(stamps), info.queryCount, UINT64_MAX >> (64 - bits));
}

void LaunchTimer::Record(VkCommandBuffer commands, int launch, absl::FunctionRef<void()> record) {
  const Api& api = context_->api();
  const uint32_t first = 2 * launches_.size();
  launches_.push_back(launch);
  if (first == 0) api.vkCmdResetQueryPool(commands, stamps_.get(), 0, stamp_count_);
  // A stamp at this stage waits for all the commands before it.
  api.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps_.get(), first);
  record();
  api.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps_.get(), first + 1);
}

absl::StatusOr<std::vector<LaunchTime>> LaunchTimer::Read() const {
  std::vector<LaunchTime> times;
  if (launches_.empty()) return times;
  std::vector<uint64_t> ticks(2 * launches_.size());
  RETURN_IF_ERROR(
      Check(context_->api().vkGetQueryPoolResults(
                context_->device(), stamps_.get(), 0, ticks.size(), ticks.size() * sizeof(uint64_t),
                ticks.data(), sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "read timestamps"));
  const double period = context_->physical().limits().timestampPeriod;
  const auto at = [&](size_t stamp) {
    return absl::Nanoseconds(period *
                             static_cast<double>((ticks[stamp] - ticks[0]) & valid_ticks_));
  };
  for (size_t i = 0; i < launches_.size(); ++i) {
    times.push_back({launches_[i], at(2 * i), at(2 * i + 1) - at(2 * i)});
  }
  return times;
}

}  // namespace llmc::vulkan
