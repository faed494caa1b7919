#pragma once

#include <optional>

#include "runtime/plan/placement.h"

namespace llmc {

struct EngineOptions {
  int device = 0;
  int threads = 0;  // 0 takes the physical cores that the process may use.
  int context = 0;  // 0 takes the model's own length, lowered to what fits in memory.
  int sequences = 1;
  // The most rows of logits that a step may ask for. Each costs memory.
  int max_outputs = 1;
  ArenaReuse reuse = ArenaReuse::kShare;
  // Whether a CUDA kernel starts while those before it still run. Unset leaves that to the device.
  std::optional<bool> dependent_launch;
};

}  // namespace llmc
