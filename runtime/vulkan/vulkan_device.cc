#include "runtime/vulkan/vulkan_device.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "base/status.h"
#include "runtime/plan/step_shape.h"
#include "runtime/vulkan/allocation.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/physical_device.h"
#include "runtime/vulkan/pipelines.h"
#include "runtime/vulkan/plan_memory.h"
#include "runtime/vulkan/recording.h"
#include "runtime/vulkan/requirements.h"
#include "runtime/vulkan/schedule.h"
#include "runtime/vulkan/transfer.h"

namespace llmc {
namespace vulkan {
namespace {

// Left for the driver's pipelines, command buffers and register spills, and for staging.
constexpr uint64_t kReservedBytes = 256 << 20;

class VulkanDevice final : public Device, private StepQueue {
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
    std::memcpy(host_step_.mapped(), &step, layout_.step_bytes);
    RETURN_IF_ERROR(Push(0, ShapeOf(step)));
    RETURN_IF_ERROR(Await(0));
    return absl::MakeConstSpan(static_cast<const float*>(host_logits_.mapped()),
                               LogitCount(step.output_count));
  }

  StepQueue* queue() override { return this; }

  void TimeLaunches(std::vector<LaunchTime>* times) override { times_ = times; }

  absl::Status Read(int buffer, absl::Span<float> out) override {
    return transfers_->Download(memory_.buffer(buffer), {reinterpret_cast<uint8_t*>(out.data()),
                                                         out.size() * sizeof(float)});
  }

 private:
  // Commands cannot be submitted while they run, so each slot has its own.
  struct RecordingKey {
    StepShape shape;
    int slot;
    bool timed;

    auto operator<=>(const RecordingKey&) const = default;
  };

  absl::Status Start(const Step& step, absl::Span<const Draw> draws) override {
    const auto upload = [&](const void* bytes, size_t count, Location to) {
      return transfers_->Upload({static_cast<const uint8_t*>(bytes), count}, to);
    };
    RETURN_IF_ERROR(upload(&step, layout_.step_bytes, memory_.step()));
    return upload(draws.data(), draws.size() * sizeof(Draw), memory_.buffer(plan().draws));
  }

  absl::Status Push(int slot, StepShape shape) override {
    shape.conditions |= matrices_;
    const RecordingKey key{shape, slot, times_ != nullptr};
    auto found = recordings_.find(key);
    if (found == recordings_.end()) {
      ASSIGN_OR_RETURN(Recording recording, Record(shape, key.timed));
      found = recordings_.emplace(key, std::move(recording)).first;
    }
    queued_[slot] = &found->second;
    return queued_[slot]->Submit();
  }

  absl::StatusOr<const Drawn*> Pop(int slot) override {
    RETURN_IF_ERROR(Await(slot));
    return reinterpret_cast<const Drawn*>(memory_.buffer(plan().drawn).mapped);
  }

  absl::Status Await(int slot) const {
    RETURN_IF_ERROR(queued_[slot]->Await());
    if (times_ != nullptr) {
      ASSIGN_OR_RETURN(*times_, queued_[slot]->Times());
    }
    return absl::OkStatus();
  }

  const Plan& plan() const { return file_->plan(); }
  uint64_t LogitCount(uint64_t outputs) const { return outputs * plan().model->vocabulary_size; }
  const KernelCall& CallOf(int launch) const {
    return *plan().launches[launch].call.AsKernelCall();
  }

  absl::StatusOr<Recording> Record(const StepShape& shape, bool timed) {
    const std::vector<Submission> submissions = ScheduleStep(plan(), layout_, shape);
    for (const Dispatch& dispatch : std::views::join(submissions)) {
      RETURN_IF_ERROR(pipelines_->Prepare(CallOf(dispatch.launch).kernel));
    }
    const auto launch = [&](VkCommandBuffer commands, int index) {
      pipelines_->RecordDispatch(commands, CallOf(index), memory_.arguments(index),
                                 shape.rows[plan().launches[index].extent]);
    };
    return Recording::Create(
        *context_, submissions, timed,
        {.start = [&](VkCommandBuffer commands) { RecordStart(commands, shape); },
         .launch = launch,
         .end = [&](VkCommandBuffer commands) { RecordEnd(commands, shape); }});
  }

  // Its barrier also shows the kernels what the load and the earlier steps wrote.
  void RecordStart(VkCommandBuffer commands, const StepShape& shape) const {
    if (!Holds(Condition::kSamples, shape.conditions)) {
      RecordCopy(*context_, commands, host_step_.start(), memory_.step(), layout_.step_bytes);
    }
    context_->Barrier(commands, kCopies | kKernels, kKernels);
  }

  void RecordEnd(VkCommandBuffer commands, const StepShape& shape) const {
    if (Holds(Condition::kSamples, shape.conditions)) {
      context_->Barrier(commands, kKernels, kHostReads);
    } else if (shape.rows.outputs > 0) {
      context_->Barrier(commands, kKernels, kCopies);
      RecordCopy(*context_, commands, memory_.buffer(plan().logits), host_logits_.start(),
                 LogitCount(shape.rows.outputs) * sizeof(float));
      context_->Barrier(commands, kCopies, kHostReads);
    }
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
  std::map<RecordingKey, Recording> recordings_;
  std::array<const Recording*, kQueuedSteps> queued_{};  // By slot.
  std::vector<LaunchTime>* times_ = nullptr;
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
          .total_bytes = device.heap_bytes(),
          .holds_logits_twice = device.type() != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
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
