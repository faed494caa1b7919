#include "runtime/vulkan/requirements.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "runtime/vulkan/kernel_interface.h"

namespace llmc::vulkan {
namespace {

// The switch for a feature that is off until asked for, or null if the name is of no such feature.
VkBool32* FindFeature(Features& features, std::string_view name) {
  if (name == kDeviceAddresses) return &features.v12.bufferDeviceAddress;
  if (name == "computeFullSubgroups") return &features.v13.computeFullSubgroups;
  if (name == kInt64) return &features.core.features.shaderInt64;
  if (name == kIntegerDot) return &features.v13.shaderIntegerDotProduct;
  if (name == "subgroupSizeControl") return &features.v13.subgroupSizeControl;
  return nullptr;
}

bool HasProperty(const Properties& properties, std::string_view name) {
  const VkSubgroupFeatureFlags subgroups = properties.v11.subgroupSupportedOperations;
  if (name == kShuffle) return subgroups & VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  return name == kInfinities && properties.v12.shaderSignedZeroInfNanPreserveFloat32;
}

absl::StatusOr<Features> EnableFeatures(const Plan& plan, const PhysicalDevice& device) {
  std::vector<std::string_view> names(plan.required_features.begin(), plan.required_features.end());
  names.insert(names.end(), {kDeviceAddresses, "computeFullSubgroups", "subgroupSizeControl"});
  Features supported = device.features;
  Features enabled;
  for (const std::string_view name : names) {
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

// The kernel that a launch needs on a device with those matrices, if any.
const KernelCall* CallOn(const Launch& launch, Condition matrices) {
  Condition others = Condition::kNoMatrices;
  for (const MatrixKind& kind : kMatrixKinds) others |= kind.condition;
  others &= ~matrices;
  return (launch.conditions & others) == Condition::NONE ? launch.call.AsKernelCall() : nullptr;
}

absl::StatusOr<int> ChooseSubgroupWidth(const Plan& plan, const PhysicalDevice& device) {
  const std::vector<int> widths = device.SubgroupWidths();
  for (const int width : widths) {
    const auto serves = [&](const Launch& launch) {
      const KernelCall* call = CallOn(launch, Condition::kNoMatrices);
      return call == nullptr || FindBinary(plan.kernels[call->kernel], width) != nullptr;
    };
    if (std::ranges::all_of(plan.launches, serves)) return width;
  }
  if (widths.empty()) {
    return Unsupported(device.name(), " cannot fix its subgroup width at any of ",
                       absl::StrJoin(kSubgroupWidths, ", "), "; compile for another target");
  }
  return Unsupported("the plan has no kernels for the subgroup width of ", device.name(), " (",
                     absl::StrJoin(widths, " or "), "); compile the model again");
}

// A plan that has kernels for a subgroup width has them for that width's matrices too.
void UseMatricesIfAny(const PhysicalDevice& device, Requirements& requirements) {
  for (const MatrixKind& kind : kMatrixKinds) {
    if (kind.subgroup_width != requirements.subgroup_width || !device.Multiplies(kind)) continue;
    requirements.matrices = kind.condition;
    requirements.features.matrices.cooperativeMatrix = VK_TRUE;
    requirements.features.v12.shaderFloat16 = VK_TRUE;
    requirements.features.v12.vulkanMemoryModel = VK_TRUE;
  }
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
  UseMatricesIfAny(device, requirements);
  for (const Launch& launch : plan.launches) {
    if (launch.call.AsKernelCall() == nullptr)
      return Invalid("launch ", launch.name, " is not of a Vulkan kernel");
    const KernelCall* call = CallOn(launch, requirements.matrices);
    if (call == nullptr) continue;
    RETURN_IF_ERROR(
        CheckLimits(plan.kernels[call->kernel], call->blocks, requirements.subgroup_width, device));
  }
  return requirements;
}

const Binary* FindBinary(const Kernel& kernel, int subgroup_width) {
  const auto binary = std::ranges::find_if(kernel.binaries, [&](const Binary& each) {
    return each.variant == subgroup_width || each.variant == kAnyWidth;
  });
  return binary == kernel.binaries.end() ? nullptr : &*binary;
}

}  // namespace llmc::vulkan
