// The stand-in's device memory and pinned memory. Device addresses mean nothing to the host.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace llmc::stand_in {

// What uninitialized bytes hold: a NaN in every floating-point type, and -1 as an integer.
inline constexpr uint8_t kPoison = 0xff;

// What kernels have done with an allocation. They may not do both.
struct Usage {
  bool loaded_as_weights = false;
  bool stored = false;
};

// A range of device memory, as the host reaches it.
struct Window {
  CUdeviceptr address = 0;
  uint8_t* data = nullptr;
  uint64_t bytes = 0;
  Usage* usage = nullptr;
};

// Ends where its allocation does, if that is sooner. It is empty if the address is in none.
Window WindowAt(CUdeviceptr address, uint64_t bytes);

// Returns null unless the whole range is in one allocation.
uint8_t* Translate(CUdeviceptr address, uint64_t bytes);

uint64_t TotalBytes();

}  // namespace llmc::stand_in
