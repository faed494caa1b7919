#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "codegen/ops/gpu_backend.h"
#include "codegen/tuning.h"

namespace llmc {

// The plan holds every kernel once for each subgroup width. No widths means all the usual ones.
absl::StatusOr<std::unique_ptr<Backend>> MakeVulkanBackend(std::vector<int> subgroup_widths,
                                                           const Tuning& tuning = {});

// The part of it that turns the kernel IR into SPIR-V.
absl::StatusOr<std::unique_ptr<GpuTarget>> MakeVulkanTarget(std::vector<int> subgroup_widths);

}  // namespace llmc
