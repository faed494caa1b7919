#include "codegen/backends.h"

#include "base/status.h"
#include "codegen/cpu/cpu_backend.h"
#include "codegen/cuda/cuda_backend.h"
#include "codegen/spirv/vulkan_backend.h"

namespace llmc {

absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(Target target,
                                                     const std::vector<int>& variants,
                                                     const Tuning& tuning) {
  switch (target) {
    case Target::kCpu:
      return MakeCpuBackend();

    case Target::kCuda:
      return MakeCudaBackend(variants, tuning);

    case Target::kVulkan:
      return MakeVulkanBackend(variants, tuning);
  }
  return Invalid("unknown target");
}

}  // namespace llmc
