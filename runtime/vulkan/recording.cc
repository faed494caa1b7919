#include "runtime/vulkan/recording.h"

#include <ranges>

namespace llmc::vulkan {

absl::StatusOr<Recording> Recording::Create(const Context& context,
                                            const std::vector<Submission>& submissions, bool timed,
                                            const Parts& parts) {
  Recording recording(context);
  const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  ASSIGN_OR_RETURN(recording.done_,
                   context.Create(context.api().vkCreateFence, context.api().vkDestroyFence, fence,
                                  "create a fence"));
  if (timed) {
    const int launches = std::ranges::distance(std::views::join(submissions));
    ASSIGN_OR_RETURN(recording.timer_, LaunchTimer::Create(context, launches));
  }
  for (const Submission& submission : submissions) {
    const auto record = [&](VkCommandBuffer commands) {
      if (&submission == &submissions.front()) parts.start(commands);
      for (const Dispatch& each : submission) recording.RecordDispatch(commands, each, parts);
      if (&submission == &submissions.back()) parts.end(commands);
    };
    ASSIGN_OR_RETURN(recording.submissions_.emplace_back(), context.Record(record));
  }
  return recording;
}

void Recording::RecordDispatch(VkCommandBuffer commands, Dispatch dispatch, const Parts& parts) {
  if (dispatch.waits || timer_) context_->Barrier(commands, kKernels, kKernels);
  const auto launch = [&] { parts.launch(commands, dispatch.launch); };
  timer_ ? timer_->Record(commands, dispatch.launch, launch) : launch();
}

absl::Status Recording::Submit() const {
  VkFence done = done_.get();
  absl::Status status =
      Check(context_->api().vkResetFences(context_->device(), 1, &done), "reset a fence");
  for (const Owned<VkCommandBuffer>& commands : submissions_) {
    const bool is_last = &commands == &submissions_.back();
    if (status.ok()) status = context_->Submit(commands.get(), is_last ? done : nullptr);
  }
  if (!status.ok()) context_->WaitUntilIdle().IgnoreError();
  return status;
}

absl::Status Recording::Await() const {
  VkFence done = done_.get();
  return Check(context_->api().vkWaitForFences(context_->device(), 1, &done, VK_TRUE, UINT64_MAX),
               "finish a step");
}

}  // namespace llmc::vulkan
