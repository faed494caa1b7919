// Chooses the limits that a plan is loaded with, before anything is allocated.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "runtime/engine_options.h"
#include "runtime/plan/placement.h"

namespace llmc {

struct MemoryFit {
  int context;  // As the user counts it; the layout's is rounded up to whole pages.
  MemoryLayout memory;
};

// The layout for exactly `options.context` positions.
MemoryLayout LayOut(const Plan& plan, const EngineOptions& options);

absl::StatusOr<MemoryFit> FitInMemory(const Plan& plan, EngineOptions options,
                                      uint64_t available_bytes);

}  // namespace llmc
