#include "runtime/vulkan/requirements.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "runtime/vulkan/kernel_interface.h"

namespace llmc::vulkan {
namespace {

// The switch for a feature that is off until asked for, or null if the name is of no such feature.
VkBool32* FindFeature(Features& features, std::string_view name) {
  if (name == "bufferDeviceAddress") return &features.v12.bufferDeviceAddress;
  if (name == "computeFullSubgroups") return &features.v13.computeFullSubgroups;
  if (name == "shaderInt64") return &features.core.features.shaderInt64;
  if (name == "shaderIntegerDotProduct") return &features.v13.shaderIntegerDotProduct;
  if (name == "subgroupSizeControl") return &features.v13.subgroupSizeControl;
  return nullptr;
}

bool HasProperty(const Properties& properties, std::string_view name) {
  const VkSubgroupFeatureFlags subgroups = properties.v11.subgroupSupportedOperations;
  if (name == "subgroupShuffle") return subgroups & VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  return name == "shaderSignedZeroInfNanPreserveFloat32" &&
         properties.v12.shaderSignedZeroInfNanPreserveFloat32;
}

absl::StatusOr<Features> EnableFeatures(const Plan& plan, const PhysicalDevice& device) {
  std::vector<std::string> names = plan.required_features;
  names.insert(names.end(), {"bufferDeviceAddress", "computeFullSubgroups", "subgroupSizeControl"});
  Features supported = device.features;
  Features enabled;
  for (const std::string& name : names) {
    const VkBool32* feature = FindFeature(supported, name);
    if (feature != nullptr && *feature) {
      *FindFeature(enabled, name) = VK_TRUE;
    } else if (!HasProperty(device.properties, name)) {
      return Unsupported(device.name(), " lacks the Vulkan feature ", name,
                         "; update its driver, or compile for another target");
    }
  }
  return enabled;
}

absl::StatusOr<int> ChooseSubgroupWidth(const Plan& plan, const PhysicalDevice& device) {
  const std::vector<int> widths = device.SubgroupWidths();
  for (const int width : widths) {
    const auto serves = [&](const Kernel& kernel) { return FindBinary(kernel, width) != nullptr; };
    if (std::ranges::all_of(plan.kernels, serves)) return width;
  }
  if (widths.empty()) {
    return Unsupported(device.name(), " cannot fix its subgroup width at any of ",
                       absl::StrJoin(kSubgroupWidths, ", "), "; compile for another target");
  }
  return Unsupported("the plan has no kernels for the subgroup width of ", device.name(), " (",
                     absl::StrJoin(widths, " or "), "); compile the model again");
}

absl::Status CheckLimits(const Kernel& kernel, int blocks, int subgroup_width,
                         const PhysicalDevice& device) {
  struct Limit {
    std::string_view name;
    int64_t needed;
    int64_t available;
  };
  const VkPhysicalDeviceLimits& limits = device.limits();
  const Limit checks[] = {
      {"maxComputeWorkGroupCount", blocks, limits.maxComputeWorkGroupCount[0]},
      {"maxComputeWorkGroupSize", kernel.threads, limits.maxComputeWorkGroupSize[0]},
      {"maxComputeWorkGroupInvocations", kernel.threads, limits.maxComputeWorkGroupInvocations},
      {"maxComputeSharedMemorySize", kernel.shared_bytes, limits.maxComputeSharedMemorySize},
      {"maxComputeWorkgroupSubgroups",
       device.CanPinSubgroups() ? kernel.threads / subgroup_width : 0,
       device.properties.v13.maxComputeWorkgroupSubgroups},
  };
  for (const Limit& limit : checks) {
    if (limit.needed <= limit.available) continue;
    return Unsupported("kernel ", kernel.name, " needs a ", limit.name, " of ", limit.needed,
                       ", and ", device.name(), " has ", limit.available,
                       "; compile for another target");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Requirements> MatchPlanToDevice(const Plan& plan, const PhysicalDevice& device) {
  Requirements requirements;
  ASSIGN_OR_RETURN(requirements.features, EnableFeatures(plan, device));
  ASSIGN_OR_RETURN(requirements.subgroup_width, ChooseSubgroupWidth(plan, device));
  for (const Launch& launch : plan.launches) {
    const KernelCall* call = launch.call.AsKernelCall();
    if (call == nullptr) return Invalid("launch ", launch.name, " is not of a Vulkan kernel");
    RETURN_IF_ERROR(
        CheckLimits(plan.kernels[call->kernel], call->blocks, requirements.subgroup_width, device));
  }
  return requirements;
}

const Binary* FindBinary(const Kernel& kernel, int subgroup_width) {
  const auto binary = std::ranges::find(kernel.binaries, subgroup_width, &Binary::variant);
  return binary == kernel.binaries.end() ? nullptr : &*binary;
}

}  // namespace llmc::vulkan
