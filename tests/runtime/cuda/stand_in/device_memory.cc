#include "tests/runtime/cuda/stand_in/device_memory.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "tests/runtime/cuda/stand_in/state.h"
#include "tests/runtime/cuda/stand_in/stream.h"

namespace llmc::stand_in {
namespace {

// Allocations lie far apart, and are aligned no better than the driver promises.
constexpr uint64_t kSpacing = (uint64_t{1} << 40) + 256;

struct Allocation {
  CUdeviceptr start;
  std::vector<uint8_t> bytes;
  Usage usage;
};

std::vector<Allocation> allocations;
std::vector<Allocation> pinned_blocks;  // Kernels reach them at the host's addresses.

uint64_t FreeBytes() {
  uint64_t used = 0;
  for (const Allocation& allocation : allocations) used += allocation.bytes.size();
  return TotalBytes() - std::min(used, TotalBytes());
}

Window WindowIn(std::vector<Allocation>& blocks, CUdeviceptr address, uint64_t bytes) {
  for (Allocation& block : blocks) {
    const uint64_t offset = address - block.start;
    if (offset >= block.bytes.size()) continue;
    return {address, &block.bytes[offset], std::min(bytes, block.bytes.size() - offset),
            &block.usage};
  }
  return {};
}

// The number of pinned bytes from an address on, or 0 for pageable memory.
size_t PinnedBytesAt(const void* address) {
  return WindowIn(pinned_blocks, reinterpret_cast<CUdeviceptr>(address), UINT64_MAX).bytes;
}

// A copy waits its turn if the host's side is pinned. Otherwise it is done before this returns.
CUresult Copy(void* to, const void* from, const void* host, size_t size, CUstream stream) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  if (size == 0) return CUDA_SUCCESS;
  STAND_IN_REQUIRE(to != nullptr && from != nullptr, CUDA_ERROR_INVALID_VALUE);
  const size_t pinned_bytes = PinnedBytesAt(host);
  STAND_IN_REQUIRE(pinned_bytes == 0 || size <= pinned_bytes, CUDA_ERROR_INVALID_VALUE);
  stream->Enqueue({[=] {
    if (PinnedBytesAt(host) == pinned_bytes) {
      std::memcpy(to, from, size);
    } else {
      Fault(CUDA_ERROR_ILLEGAL_ADDRESS, "pinned memory was freed before its copy");
    }
  }});
  return pinned_bytes == 0 ? stream->Synchronize() : CUDA_SUCCESS;
}

void CountAllocation() {
  ++state.counters.allocations;
  ++state.counters.live_objects;
}

CUresult CountRelease(size_t erased) {
  STAND_IN_REQUIRE(erased == 1, CUDA_ERROR_INVALID_VALUE);
  --state.counters.live_objects;
  return CUDA_SUCCESS;
}

}  // namespace

uint64_t TotalBytes() { return static_cast<uint64_t>(Setting(kMemoryVariable, 4096)) << 20; }

Window WindowAt(CUdeviceptr address, uint64_t bytes) {
  STAND_IN_LOCK();
  const Window window = WindowIn(allocations, address, bytes);
  return window.data != nullptr ? window : WindowIn(pinned_blocks, address, bytes);
}

uint8_t* Translate(CUdeviceptr address, uint64_t bytes) {
  const Window window = WindowAt(address, bytes);
  return window.bytes == bytes ? window.data : nullptr;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style.
extern "C" {

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  STAND_IN_REQUIRE_CONTEXT();
  *free = FreeBytes();
  *total = TotalBytes();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(size > 0, CUDA_ERROR_INVALID_VALUE);
  if (size > FreeBytes()) return Refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  CountAllocation();
  *address = state.counters.allocations * kSpacing;
  allocations.push_back({*address, std::vector(size, kPoison)});
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  STAND_IN_LOCK();
  STAND_IN_REQUIRE(context_is_current, CUDA_ERROR_INVALID_CONTEXT);
  return CountRelease(std::erase_if(
      allocations, [&](const Allocation& allocation) { return allocation.start == address; }));
}

CUresult cuMemAllocHost(void** address, size_t size) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(size > 0, CUDA_ERROR_INVALID_VALUE);
  CountAllocation();
  std::vector bytes(size, kPoison);
  *address = bytes.data();
  pinned_blocks.push_back({reinterpret_cast<CUdeviceptr>(*address), std::move(bytes)});
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* address) {
  STAND_IN_LOCK();
  STAND_IN_REQUIRE(context_is_current, CUDA_ERROR_INVALID_CONTEXT);
  return CountRelease(std::erase_if(
      pinned_blocks, [&](const Allocation& block) { return block.bytes.data() == address; }));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy(Translate(to, size), from, from, size, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(to, Translate(from, size), to, size, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t size, CUstream stream) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  uint8_t* bytes = Translate(address, size);
  STAND_IN_REQUIRE(bytes != nullptr, CUDA_ERROR_INVALID_VALUE);
  stream->Enqueue({[=] { std::memset(bytes, value, size); }});
  return CUDA_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace llmc::stand_in
