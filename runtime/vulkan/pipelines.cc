#include "runtime/vulkan/pipelines.h"

#include <algorithm>
#include <string>

#include "absl/types/span.h"
#include "base/arithmetic.h"
#include "runtime/vulkan/requirements.h"
#include "spirv/unified1/spirv.hpp"

namespace llmc::vulkan {
namespace {

bool AsksForDenormals(absl::Span<const uint32_t> instruction) {
  const uint32_t opcode = instruction[0] & spv::OpCodeMask;
  if (opcode == spv::OpCapability) return instruction.back() == spv::CapabilityDenormPreserve;
  return opcode == spv::OpExecutionMode && instruction.size() > 2 &&
         instruction[2] == spv::ExecutionModeDenormPreserve;
}

// Kernels ask to keep f16 denormals, which small quantization scales often are. Some devices,
// lavapipe among them, may not be asked, and are left to their default.
std::vector<uint32_t> WordsFor(const PhysicalDevice& device, const Binary& binary) {
  std::vector<uint32_t> words = WordsOf(binary.code);
  if (device.properties.v12.shaderDenormPreserveFloat16) return words;

  constexpr int kHeaderWords = 5;
  for (size_t start = kHeaderWords; start < words.size();) {
    const auto instruction = absl::MakeConstSpan(words).subspan(
        start, std::max(words[start] >> spv::WordCountShift, 1U));
    if (AsksForDenormals(instruction)) {
      words.erase(words.begin() + start, words.begin() + start + instruction.size());
    } else {
      start += instruction.size();
    }
  }
  return words;
}

}  // namespace

absl::StatusOr<Pipelines> Pipelines::Create(const Context& context, const Plan& plan,
                                            int subgroup_width) {
  const VkPushConstantRange range{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                  .size = sizeof(PushConstants)};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  const Api& api = context.api();
  Pipelines pipelines(context, plan, subgroup_width);
  ASSIGN_OR_RETURN(pipelines.layout_,
                   context.Create(api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, info,
                                  "create a pipeline layout"));
  return pipelines;
}

absl::Status Pipelines::Prepare(int kernel) {
  if (pipelines_[kernel] == nullptr) {
    ASSIGN_OR_RETURN(pipelines_[kernel], Compile(plan_->kernels[kernel]));
  }
  return absl::OkStatus();
}

absl::StatusOr<Owned<VkPipeline>> Pipelines::Compile(const Kernel& kernel) const {
  const Api& api = context_->api();
  const std::string action = "compile kernel " + kernel.name;
  const std::vector<uint32_t> words =
      WordsFor(context_->physical(), *FindBinary(kernel, subgroup_width_));
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = words.size() * sizeof(uint32_t),
                                      .pCode = words.data()};
  ASSIGN_OR_RETURN(
      const Owned<VkShaderModule> module,
      context_->Create(api.vkCreateShaderModule, api.vkDestroyShaderModule, code, action));

  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(subgroup_width_)};
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = context_->physical().CanPinSubgroups() ? &width : nullptr,
                .flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = kernel.name.c_str()},
      .layout = layout_.get()};
  VkPipeline pipeline = nullptr;
  RETURN_IF_ERROR(
      Check(api.vkCreateComputePipelines(context_->device(), nullptr, 1, &info, nullptr, &pipeline),
            action));
  return context_->Own(pipeline, api.vkDestroyPipeline);
}

void Pipelines::RecordDispatch(VkCommandBuffer commands, const KernelCall& call,
                               const PushConstants& arguments, int rows) const {
  const Api& api = context_->api();
  api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_[call.kernel].get());
  api.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments,
                         &arguments);
  api.vkCmdDispatch(commands, call.blocks, CeilDiv(rows, call.rows_per_block), 1);
}

}  // namespace llmc::vulkan
