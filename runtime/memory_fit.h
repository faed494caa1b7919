// Chooses the limits that a plan is loaded with, before anything is allocated.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "runtime/plan/placement.h"

namespace llmc {

struct MemoryRequest {
  int context = 0;  // 0 takes the model's own length, lowered to what fits in memory.
  int sequences = 1;
  int max_outputs = 1;
  ArenaReuse reuse = ArenaReuse::kShare;
};

struct MemoryFit {
  int context;  // As the user counts it; the layout's is rounded up to whole pages.
  MemoryLayout memory;
};

// The layout for exactly `request.context` positions.
MemoryLayout LayOut(const Plan& plan, const MemoryRequest& request);

absl::StatusOr<MemoryFit> FitInMemory(const Plan& plan, MemoryRequest request,
                                      uint64_t available_bytes);

}  // namespace llmc
