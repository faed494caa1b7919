// Checks a plan against a device, naming what the device lacks.
#pragma once

#include "absl/status/statusor.h"
#include "runtime/plan/plan.h"
#include "runtime/vulkan/physical_device.h"

namespace llmc::vulkan {

// How a device must be set up to run a plan.
struct Requirements {
  Features features;
  Condition matrices = Condition::kNoMatrices;
  int subgroup_width = 0;
};

absl::StatusOr<Requirements> MatchPlanToDevice(const Plan& plan, const PhysicalDevice& device);

// Null if the kernel was not compiled for the width.
const Binary* FindBinary(const Kernel& kernel, int subgroup_width);

}  // namespace llmc::vulkan
