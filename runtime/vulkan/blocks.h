// Divides a plan's memory among allocations, whose size a device limits.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/plan/placement.h"

namespace llmc::vulkan {

// A range of one space, with the buffers that lie in it.
struct Block {
  Space space;
  uint64_t begin = 0;
  uint64_t end = 0;
  std::vector<int> buffers;
};

// No buffer is cut, so a block is larger than `most_bytes` only if it is a single buffer or a run
// of buffers that overlap. Empty buffers are in no block.
std::vector<Block> SplitIntoBlocks(const MemoryLayout& memory, uint64_t most_bytes);

}  // namespace llmc::vulkan
