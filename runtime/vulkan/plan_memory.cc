#include "runtime/vulkan/plan_memory.h"

#include <algorithm>
#include <utility>

#include "runtime/vulkan/blocks.h"

namespace llmc::vulkan {
namespace {

// Smaller than most devices allow, because a heap in use may have no larger gap.
constexpr uint64_t kUsualBlockBytes = uint64_t{1} << 30;

}  // namespace

absl::Status PlanMemory::Load(const Context& context, const Transfers& transfers,
                              const PlanFile& file, const MemoryLayout& layout) {
  buffers_.resize(layout.buffers.size());
  const uint64_t most_bytes = std::min(kUsualBlockBytes, context.physical().allocation_limit());
  for (const Block& block : SplitIntoBlocks(layout, most_bytes)) {
    const uint64_t bytes = block.end - block.begin;
    const auto allocate =
        block.space == Space::kHost ? Allocation::OnHostForKernels : Allocation::OnDevice;
    ASSIGN_OR_RETURN(blocks_.emplace_back(), allocate(context, bytes));
    const Location start = blocks_.back().start();
    for (const int buffer : block.buffers) {
      buffers_[buffer] = start + (layout.buffers[buffer].offset - block.begin);
    }
    if (block.space == Space::kStep) step_ = start;
    if (block.space == Space::kState) {
      RETURN_IF_ERROR(transfers.Zero(start, bytes));
    } else if (block.space == Space::kWeights) {
      RETURN_IF_ERROR(transfers.Upload(file.weights().subspan(block.begin, bytes), start));
    }
  }
  return BindArguments(context, transfers, file.plan());
}

absl::Status PlanMemory::BindArguments(const Context& context, const Transfers& transfers,
                                       const Plan& plan) {
  std::vector<VkDeviceAddress> further;
  for (const Launch& launch : plan.launches) {
    PushConstants& pushed = arguments_.emplace_back();
    pushed.further_arguments = further.size() * sizeof(VkDeviceAddress);
    for (int index = 0; index < launch.arguments.size(); ++index) {
      const VkDeviceAddress address = buffers_[launch.arguments[index].buffer].address;
      (index < kPushedArguments ? pushed.arguments[index] : further.emplace_back()) = address;
    }
  }
  if (further.empty()) return absl::OkStatus();

  const absl::Span bytes(reinterpret_cast<const uint8_t*>(further.data()),
                         further.size() * sizeof(VkDeviceAddress));
  ASSIGN_OR_RETURN(further_arguments_, Allocation::OnDevice(context, bytes.size()));
  const Location start = further_arguments_.start();
  for (PushConstants& pushed : arguments_) pushed.further_arguments += start.address;
  return transfers.Upload(bytes, start);
}

}  // namespace llmc::vulkan
