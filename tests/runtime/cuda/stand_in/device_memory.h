// The stand-in's device memory and pinned memory. Device addresses mean nothing to the host.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <vector>

namespace llmc::stand_in {

// What uninitialized bytes hold: a NaN in every floating-point type, and -1 as an integer.
inline constexpr uint8_t kPoison = 0xff;

struct Allocation {
  // Returns null unless the whole range is inside.
  uint8_t* Translate(CUdeviceptr address, uint64_t size) {
    const uint64_t offset = address - start;
    return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.data() + offset
                                                                   : nullptr;
  }

  CUdeviceptr start;
  std::vector<uint8_t> bytes;
  // No allocation may be both.
  bool loaded_as_weights = false;
  bool stored_by_kernel = false;
};

uint64_t TotalBytes();

// The allocation that an address points into or just past, or null.
Allocation* FindAllocation(CUdeviceptr address);
// Returns null unless the whole range is in one allocation.
uint8_t* Translate(CUdeviceptr address, uint64_t size);

}  // namespace llmc::stand_in
