// The memory planner: a pure function from a plan's sizes and lifetimes to offsets.
#pragma once

#include <cstdint>
#include <vector>

#include "base/arithmetic.h"
#include "runtime/plan/plan.h"

namespace llmc {

// Every buffer starts at a multiple of this in its space, and owns the bytes up to the next one.
inline constexpr uint64_t kBufferAlignment = 256;

// What is chosen when a plan is loaded.
struct Limits {
  RowCounts rows;   // The most that a step may have. Both are RowBucket values.
  int context = 0;  // A multiple of kPageTokens.
  int sequences = 1;
};

struct Placement {
  Space space;
  uint64_t offset = 0;
  uint64_t bytes = 0;  // 0 for scratch that no step within the limits uses.
};

struct MemoryLayout {
  Limits limits;
  std::vector<Placement> buffers;  // One for each buffer of the plan.
  uint64_t step_bytes = 0;
  uint64_t weight_bytes = 0;
  uint64_t arena_bytes = 0;
  uint64_t state_bytes = 0;
  uint64_t host_bytes = 0;
  uint64_t peak_live_bytes = 0;  // No arena can be smaller than this.

  uint64_t total_bytes() const { return step_bytes + weight_bytes + arena_bytes + state_bytes; }
};

enum class ArenaReuse : uint8_t {
  kShare,
  kKeepAll,  // Every value survives the step, to be inspected.
};

MemoryLayout PlaceBuffers(const Plan& plan, const Limits& limits,
                          ArenaReuse reuse = ArenaReuse::kShare);

inline uint64_t WeightBytes(const Plan& plan) {
  if (plan.weights.empty()) return 0;
  return RoundUp(plan.weights.back().offset + plan.weights.back().bytes, kBufferAlignment);
}

// What one more position of one sequence adds to the state.
uint64_t StateBytesPerToken(const Plan& plan);

}  // namespace llmc
