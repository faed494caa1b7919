// A test double for the CUDA driver and cuBLASLt, which runs a plan's CUDA source on the host:
//
//   LD_LIBRARY_PATH=build/stand-in build/bin/llmrt run plan.bin
//
// It implements only the calls that llmc makes, and is stricter than a GPU: work waits until the
// host waits for it, fresh memory reads as NaN, every access is checked, and a race in shared
// memory, a divergent barrier or a misplaced dependency wait is a fault. It proves nothing about
// speed, the cubins, or the ordering of global memory within a launch.
#pragma once

namespace llmc::stand_in {

// Environment variables that describe the machine.
inline constexpr char kDevicesVariable[] = "LLMC_STAND_IN_DEVICES";               // 1
inline constexpr char kArchitectureVariable[] = "LLMC_STAND_IN_ARCHITECTURE";     // 90
inline constexpr char kMemoryVariable[] = "LLMC_STAND_IN_MEMORY_MIB";             // 4096
inline constexpr char kDriverVersionVariable[] = "LLMC_STAND_IN_DRIVER_VERSION";  // 13000

struct Counters {
  int allocations = 0;  // Of device memory and of pinned memory, ever.
  int captures = 0;
  int dependent_launches = 0;  // Recorded, however often they are replayed.
  int live_objects = 0;        // Whatever must be given back and has not been.
};

extern "C" Counters ReadStandInCounters();

}  // namespace llmc::stand_in
