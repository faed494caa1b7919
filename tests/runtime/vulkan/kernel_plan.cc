#include "tests/runtime/vulkan/kernel_plan.h"

#include <utility>

#include "base/status.h"
#include "codegen/kernel/builder.h"
#include "codegen/spirv/vulkan_backend.h"
#include "compiler/plan_writer.h"
#include "runtime/vulkan/vulkan_device.h"

namespace llmc {
namespace {

constexpr Limits kLimits = {.rows = {64, 64}, .context = kPageTokens};

BufferSize SizeOf(uint64_t fixed, uint64_t per_output) {
  BufferSize size;
  size.fixed = fixed;
  size.per_row = per_output;
  size.extent = Extent::kOutputs;
  return size;
}

}  // namespace

KernelPlan::KernelPlan() : target_(*MakeVulkanTarget({})) {
  plan_.target = Target::kVulkan;
  plan_.model = std::make_unique<ModelInfo>();
  plan_.model->vocabulary_size = kThreads;
  AddBuffer(Space::kStep, 0);
  plan_.logits = builder_.AddBuffer("logits", Space::kArena, SizeOf(0, kThreads * sizeof(float)));
}

int KernelPlan::AddBuffer(Space space, uint64_t words) {
  return builder_.AddBuffer("", space, SizeOf(4 * words, 0));
}

int KernelPlan::AddWeightBytes(absl::Span<const uint8_t> bytes) {
  const int buffer = AddBuffer(Space::kWeights, 0);
  plan_.buffers[buffer].weight = plan_.weights.size();
  Weight& weight = plan_.weights.emplace_back();
  weight.offset = RoundUp(weights_.size(), kBufferAlignment);
  weight.bytes = bytes.size();
  weights_.resize(weight.offset);
  weights_.insert(weights_.end(), bytes.begin(), bytes.end());
  return buffer;
}

void KernelPlan::AddLaunch(absl::FunctionRef<void()> kernel, Extent extent) {
  KernelCall call;
  call.kernel = kernels_.size();
  call.blocks = 1;
  call.rows_per_block = 1;

  KernelVariants& variants = kernels_.emplace_back();
  std::vector<int> buffers;
  for (const int width : target_->capabilities().subgroup_widths) {
    simt::BuiltKernel built = simt::Builder::Build(
        {.threads = kThreads, .subgroup_width = width, .row_blocks = kLimits.rows.tokens}, kernel);
    built.function.name = absl::StrCat("kernel_", call.kernel);
    variants.push_back(std::move(built.function));
    buffers = std::move(built.operands);
  }

  Launch launch;
  launch.extent = extent;
  launch.min_rows = 1;
  launch.max_rows = kMaxStepTokens;
  launch.call.Set(KernelCall(call));
  for (int index = 0; index < buffers.size(); ++index) {
    Argument& argument = launch.arguments.emplace_back();
    argument.buffer = buffers[index];
    argument.written = variants[0].parameters[index] == simt::Access::kWrite;
  }
  builder_.AddLaunch(std::move(launch));
}

absl::Status KernelPlan::Compile() { return target_->Compile(kernels_, plan_); }

absl::StatusOr<std::shared_ptr<const PlanFile>> KernelPlan::Write() const {
  ASSIGN_OR_RETURN(const auto file, AtomicFile::Create(directory_ / "plan.bin"));
  RETURN_IF_ERROR(file->WriteAt(kWeightsOffset, weights_));
  RETURN_IF_ERROR(WriteHeader(plan_, *file));
  RETURN_IF_ERROR(file->Commit());
  return PlanFile::Open(directory_ / "plan.bin");
}

absl::Status KernelPlan::Load() {
  ASSIGN_OR_RETURN(auto file, Write());
  ASSIGN_OR_RETURN(device_, OpenVulkanDevice(0));
  return device_->Load(std::move(file), PlaceBuffers(plan_, kLimits));
}

absl::StatusOr<std::vector<float>> KernelPlan::Run(int tokens, int outputs) {
  const struct {
    Step step;
    int32_t page_table[1];
  } step = {{.token_count = tokens, .output_count = outputs, .run_ends = {tokens}}};
  ASSIGN_OR_RETURN(const auto logits, device_->Run(step.step));
  return std::vector<float>(logits.begin(), logits.end());
}

}  // namespace llmc
