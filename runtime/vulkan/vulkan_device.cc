#include "runtime/vulkan/vulkan_device.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "base/status.h"
#include "runtime/plan/step_shape.h"
#include "runtime/vulkan/allocation.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/physical_device.h"
#include "runtime/vulkan/pipelines.h"
#include "runtime/vulkan/plan_memory.h"
#include "runtime/vulkan/requirements.h"
#include "runtime/vulkan/schedule.h"
#include "runtime/vulkan/transfer.h"

namespace llmc {
namespace vulkan {
namespace {

// Left for the driver's pipelines, command buffers and register spills, and for staging.
constexpr uint64_t kReservedBytes = 256 << 20;

class VulkanDevice final : public Device {
 public:
  explicit VulkanDevice(const PhysicalDevice& physical) : physical_(physical) {}

  absl::StatusOr<uint64_t> AvailableBytes() override {
    return std::max(physical_.FreeBytes(), kReservedBytes) - kReservedBytes;
  }

  absl::Status Load(std::shared_ptr<const PlanFile> file, const MemoryLayout& layout) override {
    file_ = std::move(file);
    layout_ = layout;
    ASSIGN_OR_RETURN(const Requirements needs, MatchPlanToDevice(plan(), physical_));
    matrices_ = needs.matrices;
    ASSIGN_OR_RETURN(context_, Context::Open(physical_, needs.features));
    ASSIGN_OR_RETURN(pipelines_, Pipelines::Create(*context_, plan(), needs.subgroup_width));
    ASSIGN_OR_RETURN(transfers_, Transfers::Create(*context_));
    ASSIGN_OR_RETURN(host_step_, Allocation::OnHost(*context_, layout.step_bytes));
    ASSIGN_OR_RETURN(host_logits_,
                     Allocation::OnHost(*context_, layout.buffers[plan().logits].bytes));
    return memory_.Load(*context_, *transfers_, *file_, layout);
  }

  absl::StatusOr<absl::Span<const float>> Run(const Step& step) override {
    StepShape shape = ShapeOf(step);
    shape.conditions |= matrices_;
    Recording& recording = recordings_[shape];
    if (recording.empty()) {
      ASSIGN_OR_RETURN(recording, Record(shape));
    }
    std::memcpy(host_step_.mapped(), &step, layout_.step_bytes);
    RETURN_IF_ERROR(Replay(recording));
    return absl::MakeConstSpan(static_cast<const float*>(host_logits_.mapped()),
                               LogitCount(step.output_count));
  }

  absl::Status Read(int buffer, absl::Span<float> out) override {
    return transfers_->Download(memory_.buffer(buffer), {reinterpret_cast<uint8_t*>(out.data()),
                                                         out.size() * sizeof(float)});
  }

 private:
  using Recording = std::vector<Owned<VkCommandBuffer>>;  // One for each submission.

  const Plan& plan() const { return file_->plan(); }
  uint64_t LogitCount(uint64_t outputs) const { return outputs * plan().model->vocabulary_size; }

  absl::StatusOr<Recording> Record(const StepShape& shape) {
    const RowCounts rows = shape.rows;
    const std::vector<Submission> submissions = ScheduleStep(plan(), layout_, shape);
    Recording recording;
    for (const Submission& submission : submissions) {
      for (const Dispatch& dispatch : submission) {
        RETURN_IF_ERROR(
            pipelines_->Prepare(plan().launches[dispatch.launch].call.AsKernelCall()->kernel));
      }
      const auto record = [&](VkCommandBuffer commands) {
        if (&submission == &submissions.front()) RecordStepUpload(commands);
        for (const Dispatch& dispatch : submission) RecordDispatch(commands, dispatch, rows);
        if (&submission == &submissions.back()) RecordLogitsDownload(commands, rows.outputs);
      };
      ASSIGN_OR_RETURN(recording.emplace_back(), context_->Record(record));
    }
    return recording;
  }

  // Its barrier also shows the kernels what the load and the earlier steps wrote.
  void RecordStepUpload(VkCommandBuffer commands) const {
    RecordCopy(*context_, commands, host_step_.start(), memory_.step(), layout_.step_bytes);
    context_->Barrier(commands, kCopies | kKernels, kKernels);
  }

  void RecordDispatch(VkCommandBuffer commands, Dispatch dispatch, RowCounts rows) const {
    const Launch& launch = plan().launches[dispatch.launch];
    if (dispatch.waits) context_->Barrier(commands, kKernels, kKernels);
    pipelines_->RecordDispatch(commands, *launch.call.AsKernelCall(),
                               memory_.arguments(dispatch.launch), rows[launch.extent]);
  }

  void RecordLogitsDownload(VkCommandBuffer commands, int outputs) const {
    if (outputs == 0) return;
    context_->Barrier(commands, kKernels, kCopies);
    RecordCopy(*context_, commands, memory_.buffer(plan().logits), host_logits_.start(),
               LogitCount(outputs) * sizeof(float));
    context_->Barrier(commands, kCopies, kHostReads);
  }

  // Leaves the device idle even after a failure.
  absl::Status Replay(const Recording& recording) const {
    absl::Status status;
    for (const Owned<VkCommandBuffer>& commands : recording) {
      if (status.ok()) status = context_->Submit(commands.get());
    }
    status.Update(context_->WaitUntilIdle());
    return status;
  }

  PhysicalDevice physical_;
  std::shared_ptr<const PlanFile> file_;
  MemoryLayout layout_;
  Condition matrices_ = Condition::kNoMatrices;
  std::unique_ptr<Context> context_;
  std::optional<Pipelines> pipelines_;
  std::optional<Transfers> transfers_;
  Allocation host_step_;
  Allocation host_logits_;
  PlanMemory memory_;
  std::map<StepShape, Recording> recordings_;
};

DeviceInfo InfoOf(const PhysicalDevice& device, int index) {
  const std::vector<int> widths = device.SubgroupWidths();
  const VkPhysicalDeviceVulkan12Properties& driver = device.properties.v12;
  const bool is_gpu = device.type() != VK_PHYSICAL_DEVICE_TYPE_CPU;
  return {.target = Target::kVulkan,
          .index = index,
          .name = device.name(),
          .details =
              absl::StrCat(driver.driverName, " ", driver.driverInfo, is_gpu ? "" : ", software"),
          .is_gpu = is_gpu,
          .variant = widths.empty() ? 0 : widths.front(),
          .total_bytes = device.heap_bytes()};
}

}  // namespace
}  // namespace vulkan

absl::StatusOr<std::vector<DeviceInfo>> ListVulkanDevices() {
  ASSIGN_OR_RETURN(const auto devices, vulkan::FindPhysicalDevices());
  std::vector<DeviceInfo> infos;
  infos.reserve(devices.size());
  for (const auto& device : devices) infos.push_back(vulkan::InfoOf(device, infos.size()));
  return infos;
}

absl::StatusOr<std::unique_ptr<Device>> OpenVulkanDevice(int index) {
  ASSIGN_OR_RETURN(const auto devices, vulkan::FindPhysicalDevices());
  if (index < 0 || index >= devices.size()) {
    return Invalid("there is no Vulkan device ", index, "; `llmrt devices` lists them");
  }
  return std::make_unique<vulkan::VulkanDevice>(devices[index]);
}

}  // namespace llmc
