// A plan's buffers in memory that kernels can reach.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/plan/placement.h"
#include "runtime/plan/plan_file.h"
#include "runtime/vulkan/allocation.h"
#include "runtime/vulkan/kernel_interface.h"
#include "runtime/vulkan/transfer.h"

namespace llmc::vulkan {

class PlanMemory {
 public:
  // Allocates every buffer, uploads the weights and zeroes the state.
  absl::Status Load(const Context& context, const Transfers& transfers, const PlanFile& file,
                    const MemoryLayout& layout);

  Location buffer(int index) const { return buffers_[index]; }
  Location step() const { return step_; }
  const PushConstants& arguments(int launch) const { return arguments_[launch]; }

 private:
  absl::Status BindArguments(const Context& context, const Transfers& transfers, const Plan& plan);

  std::vector<Allocation> blocks_;
  std::vector<Location> buffers_;
  Location step_;
  std::vector<PushConstants> arguments_;
  Allocation further_arguments_;
};

}  // namespace llmc::vulkan
