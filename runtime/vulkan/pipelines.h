// A plan's kernels as compute pipelines.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/plan/plan.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/kernel_interface.h"

namespace llmc::vulkan {

class Pipelines {
 public:
  static absl::StatusOr<Pipelines> Create(const Context& context, const Plan& plan,
                                          int subgroup_width);

  // Has the driver compile the kernel, if it has not yet. That is slow, and a run may never need
  // the kernels for some row counts.
  absl::Status Prepare(int kernel);

  // The kernel must have been prepared.
  void RecordDispatch(VkCommandBuffer commands, const KernelCall& call,
                      const PushConstants& arguments, int rows) const;

 private:
  Pipelines(const Context& context, const Plan& plan, int subgroup_width)
      : context_(&context),
        plan_(&plan),
        subgroup_width_(subgroup_width),
        pipelines_(plan.kernels.size()) {}

  absl::StatusOr<Owned<VkPipeline>> Compile(const Kernel& kernel) const;

  const Context* context_;
  const Plan* plan_;
  int subgroup_width_;
  Owned<VkPipelineLayout> layout_;
  std::vector<Owned<VkPipeline>> pipelines_;
};

}  // namespace llmc::vulkan
