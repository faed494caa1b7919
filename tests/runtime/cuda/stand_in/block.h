// Runs a kernel's blocks one after another, with a fiber for each thread.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tests/runtime/cuda/stand_in/host_prelude.h"

namespace llmc::stand_in {

inline constexpr int kWarpThreads = 32;

using LaneWords = std::array<u32, 6>;
using WarpWords = std::array<LaneWords, kWarpThreads>;

struct Grid {
  std::string_view kernel_name;
  Entry entry;
  std::vector<u32*> arguments;
  uint2 blocks;
  u32 threads;  // Whole warps.
};

// Stops at the first fault.
void RunGrid(const Grid& grid);

// A phase lasts from one barrier to the next, and no two have the same number.
struct Phases {
  uint64_t current = 0;
  uint64_t first_of_block = 0;
};

extern Phases phases;

// These are called by a running thread, from a line of the kernel's source.
void WaitForBlock(int line);
// Returns what each lane of the warp offered, once all have. It lasts until the thread's next call.
const WarpWords& ExchangeInWarp(LaneWords offered, int line);
[[noreturn]] void FailThread(CUresult error, int line, std::string_view what);

}  // namespace llmc::stand_in
