#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "codegen/tuning.h"

namespace llmc {

// `variants` are CUDA's compute capabilities or Vulkan's subgroup widths; none means the usual
// ones.
absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(Target target,
                                                     const std::vector<int>& variants,
                                                     const Tuning& tuning);

}  // namespace llmc
