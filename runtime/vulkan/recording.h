// The commands of one schedule, recorded once and replayed for each step that has it.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/launch_timer.h"
#include "runtime/vulkan/schedule.h"

namespace llmc::vulkan {

class Recording {
 public:
  // Each of these records its part of a step.
  struct Parts {
    absl::FunctionRef<void(VkCommandBuffer)> start;
    absl::FunctionRef<void(VkCommandBuffer, int launch)> launch;
    absl::FunctionRef<void(VkCommandBuffer)> end;
  };

  static absl::StatusOr<Recording> Create(const Context& context,
                                          const std::vector<Submission>& submissions, bool timed,
                                          const Parts& parts);

  // Its last run must have ended. A failure leaves the device idle.
  absl::Status Submit() const;
  absl::Status Await() const;
  // Those of the run that has ended, if the recording is timed.
  absl::StatusOr<std::vector<LaunchTime>> Times() const { return timer_->Read(); }

 private:
  explicit Recording(const Context& context) : context_(&context) {}

  void RecordDispatch(VkCommandBuffer commands, Dispatch dispatch, const Parts& parts);

  const Context* context_;
  Owned<VkFence> done_;
  std::optional<LaunchTimer> timer_;
  std::vector<Owned<VkCommandBuffer>> submissions_;
};

}  // namespace llmc::vulkan
