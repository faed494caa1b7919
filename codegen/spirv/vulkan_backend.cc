#include "codegen/spirv/vulkan_backend.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "codegen/spirv/spirv_tools.h"
#include "codegen/spirv/writer.h"
#include "runtime/vulkan/kernel_interface.h"

namespace llmc {
namespace {

// Vulkan promises half of this, but GPUs of the desktop and lavapipe all have it.
constexpr int kSharedBytes = 32 << 10;

// What a device must have for a module to declare a capability. The rest need nothing, or are seen
// to by the runtime.
constexpr std::pair<spv::Capability, std::string_view> kFeatures[] = {
    {spv::CapabilityPhysicalStorageBufferAddresses, vulkan::kDeviceAddresses},
    {spv::CapabilityInt64, vulkan::kInt64},
    {spv::CapabilityDotProduct, vulkan::kIntegerDot},
    {spv::CapabilitySignedZeroInfNanPreserve, vulkan::kInfinities},
    {spv::CapabilityGroupNonUniformShuffle, vulkan::kShuffle},
};

absl::StatusOr<Kernel> CompileKernel(const KernelVariants& variants,
                                     std::set<spv::Capability>& capabilities) {
  Kernel kernel;
  kernel.name = variants.front().name;
  kernel.threads = variants.front().threads;
  for (const simt::Function& function : variants) {
    spirv::WrittenKernel written = spirv::WriteKernel(function);
    RETURN_IF_ERROR(InContext(ValidateSpirv(written.words), "kernel " + kernel.name));
    capabilities.merge(written.capabilities);
    kernel.shared_bytes = std::max(kernel.shared_bytes, function.shared_bytes());

    Binary& binary = kernel.binaries.emplace_back();
    binary.kind = BinaryKind::kSpirv;
    binary.variant = function.subgroup_width;
    const auto* bytes = reinterpret_cast<const uint8_t*>(written.words.data());
    binary.code.assign(bytes, bytes + written.words.size() * sizeof(uint32_t));
  }
  // Kernels are much of a small model's plan, and most do not depend on the width.
  const Binary first = kernel.binaries.front();
  if (std::ranges::count(kernel.binaries, first.code, &Binary::code) ==
      vulkan::kSubgroupWidths.size()) {
    kernel.binaries = {first};
    kernel.binaries[0].variant = vulkan::kAnyWidth;
  }
  return kernel;
}

class VulkanTarget final : public GpuTarget {
 public:
  explicit VulkanTarget(std::vector<int> widths) : widths_(std::move(widths)) {}

  GpuCapabilities capabilities() const override {
    std::vector<MatrixPath> paths = {{Condition::kNoMatrices}};
    for (const vulkan::MatrixKind& kind : vulkan::kMatrixKinds) {
      if (std::ranges::count(widths_, kind.subgroup_width) == 0) continue;
      paths.push_back({kind.condition, simt::MatrixUnit{.subgroup_width = kind.subgroup_width,
                                                        .side = kind.side,
                                                        .shared_bytes = kind.shared_bytes,
                                                        .emulated = kind.emulated}});
    }
    return {.subgroup_widths = widths_, .shared_bytes = kSharedBytes, .matrix_paths = paths};
  }

  absl::Status Compile(absl::Span<const KernelVariants> kernels, Plan& plan) override {
    std::set<spv::Capability> capabilities;
    for (const KernelVariants& variants : kernels) {
      ASSIGN_OR_RETURN(plan.kernels.emplace_back(), CompileKernel(variants, capabilities));
    }
    for (const auto& [capability, feature] : kFeatures) {
      if (capabilities.contains(capability)) plan.required_features.emplace_back(feature);
    }
    return absl::OkStatus();
  }

 private:
  std::vector<int> widths_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GpuTarget>> MakeVulkanTarget(std::vector<int> subgroup_widths) {
  const std::set<int> usual(vulkan::kSubgroupWidths.begin(), vulkan::kSubgroupWidths.end());
  std::set<int> widths(subgroup_widths.begin(), subgroup_widths.end());
  if (widths.empty()) widths = usual;
  for (const int width : widths) {
    if (!usual.contains(width)) {
      return Invalid("there are no kernels for a subgroup width of ", width, "; use one of ",
                     absl::StrJoin(usual, ", "));
    }
  }
  return std::make_unique<VulkanTarget>(std::vector<int>(widths.begin(), widths.end()));
}

absl::StatusOr<std::unique_ptr<Backend>> MakeVulkanBackend(std::vector<int> subgroup_widths,
                                                           const Tuning& tuning) {
  ASSIGN_OR_RETURN(auto target, MakeVulkanTarget(std::move(subgroup_widths)));
  return MakeGpuBackend(std::move(target), tuning);
}

}  // namespace llmc
