#include "tests/runtime/cuda/stand_in/host_prelude.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/float16.h"
#include "tests/runtime/cuda/stand_in/block.h"
#include "tests/runtime/cuda/stand_in/dependency_check.h"
#include "tests/runtime/cuda/stand_in/device_memory.h"

namespace llmc::stand_in {
namespace {

constexpr u32 kManyReaders = ~u32{0};
constexpr u32 kPoisonWord = 0x01010101U * kPoison;

// Whether another thread did something since the last barrier.
bool Races(uint64_t phase, u32 thread) { return phase == phases.current && thread != threadIdx.x; }

bool IsInFlight(const SharedWord& word) {
  return word.in_flight && word.write_phase >= phases.first_of_block;
}

// For each thread, the elements that it has started copies to.
std::array<std::vector<SharedWord*>, 1024> copies;

[[noreturn]] void FailRace(int line) {
  FailThread(CUDA_ERROR_LAUNCH_FAILED, line, "a race in shared memory");
}

}  // namespace

uint2 threadIdx;
uint2 blockIdx;
uint2 gridDim;

uint2 make_uint2(u32 x, u32 y) { return {x, y}; }
uint4 make_uint4(u32 x, u32 y, u32 z, u32 w) { return {x, y, z, w}; }
float2 make_float2(float x, float y) { return {x, y}; }
float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

int min(int a, int b) { return std::min(a, b); }
int max(int a, int b) { return std::max(a, b); }
float fminf(float a, float b) { return std::fmin(a, b); }
float fmaxf(float a, float b) { return std::fmax(a, b); }
float fabsf(float x) { return std::fabs(x); }
float fmaf(float a, float b, float c) { return std::fma(a, b, c); }
float rsqrtf(float x) { return 1 / std::sqrt(x); }
float Exp2(float x) { return std::exp2(x); }

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
float __fdividef(float a, float b) { return std::fabs(b) > 0x1p126F ? a * 0 : a * (1 / b); }
float __int2float_rn(int x) { return static_cast<float>(x); }
u32 __float_as_uint(float x) { return std::bit_cast<u32>(x); }
float __uint_as_float(u32 x) { return std::bit_cast<float>(x); }
void __syncthreads(int line) { WaitForBlock(line); }

int __float2int_rn(float x) {
  return std::isnan(x) ? 0 : std::lrint(std::clamp<double>(x, INT32_MIN, INT32_MAX));
}
// NOLINTEND(bugprone-reserved-identifier)

u32 Dot4(int a, int b, int sum) {
  u32 result = sum;
  for (int shift = 0; shift < 32; shift += 8) {
    result += static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  }
  return result;
}

u32 PackHalves(float low, float high) {
  const auto bits = [](float x) -> u32 {
    return std::bit_cast<uint16_t>(static_cast<_Float16>(x));
  };
  return bits(low) | bits(high) << 16;
}

float2 UnpackHalves(u32 halves) { return {F16ToFloat(halves), F16ToFloat(halves >> 16)}; }

// A double holds the exact result, so it is rounded once.
u32 FmaHalves(u32 a, u32 b, u32 c) {
  const auto half = [&](int shift) -> u32 {
    const double exact =
        double{F16ToFloat(a >> shift)} * F16ToFloat(b >> shift) + F16ToFloat(c >> shift);
    return std::bit_cast<uint16_t>(static_cast<_Float16>(exact));
  };
  return half(0) | half(16) << 16;
}

u32 ShuffleXor(u32 value, int lane_mask, int line) {
  if (lane_mask < 0 || lane_mask >= kWarpThreads) {
    FailThread(CUDA_ERROR_LAUNCH_FAILED, line, "a shuffle that leaves the warp");
  }
  return ExchangeInWarp({value}, line)[threadIdx.x % kWarpThreads ^ lane_mask][0];
}

float ShuffleXor(float value, int lane_mask, int line) {
  return std::bit_cast<float>(ShuffleXor(std::bit_cast<u32>(value), lane_mask, line));
}

void ReleaseDependents() { NoteRelease(); }
void AwaitDependencies() { NoteWait(); }

void* AccessGlobal(GlobalAccess access, const u32* base, long words, int bytes, int line) {
  const Window& window = *reinterpret_cast<const Window*>(base);
  if (words < 0 || 4 * words + bytes > window.bytes) {
    FailThread(CUDA_ERROR_ILLEGAL_ADDRESS, line,
               absl::StrCat("global memory out of bounds, at word ", words, " of an argument"));
  }
  if (((window.address + 4 * words) & (bytes - 1)) != 0) {
    FailThread(CUDA_ERROR_MISALIGNED_ADDRESS, line, "a misaligned access to global memory");
  }
  window.usage->loaded_as_weights |= access == GlobalAccess::kLoadWeights;
  window.usage->stored |= access == GlobalAccess::kStore;
  if (window.usage->loaded_as_weights && window.usage->stored) {
    FailThread(CUDA_ERROR_LAUNCH_FAILED, line, "loads of weights from memory that kernels write");
  }
  NoteAccess(window, access == GlobalAccess::kStore, line);
  return window.data + 4 * words;
}

u32 InRange(u32 index, u32 length, int line) {
  if (index < length) return index;
  FailThread(CUDA_ERROR_ILLEGAL_ADDRESS, line,
             absl::StrCat("shared memory out of bounds, at ", index, " of ", length));
}

void ReadShared(SharedWord* words, int count, void* out, int line) {
  for (int i = 0; i < count; ++i) {
    SharedWord& word = words[i];
    if (Races(word.write_phase, word.writer) || IsInFlight(word)) FailRace(line);
    word.reader = Races(word.read_phase, word.reader) ? kManyReaders : threadIdx.x;
    word.read_phase = phases.current;
    const u32 value = word.write_phase < phases.first_of_block ? kPoisonWord : word.value;
    std::memcpy(static_cast<u32*>(out) + i, &value, sizeof value);
  }
}

void WriteShared(SharedWord* words, int count, const void* in, int line) {
  for (int i = 0; i < count; ++i) {
    SharedWord& word = words[i];
    u32 value = 0;
    std::memcpy(&value, static_cast<const u32*>(in) + i, sizeof value);
    // Several threads may store one value.
    if (Races(word.read_phase, word.reader) || IsInFlight(word) ||
        (Races(word.write_phase, word.writer) && value != word.value)) {
      FailRace(line);
    }
    word.value = value;
    word.in_flight = false;
    word.writer = threadIdx.x;
    word.write_phase = phases.current;
  }
}

void StartCopyTo(SharedWord* words, uint4 value, int line) {
  WriteShared(words, 4, &value, line);
  for (int i = 0; i < 4; ++i) words[i].in_flight = true;
  copies[threadIdx.x].push_back(words);
}

void AwaitCopies() {
  for (SharedWord* words : copies[threadIdx.x]) {
    for (int i = 0; i < 4 && IsInFlight(words[i]); ++i) {
      words[i].in_flight = false;
      words[i].write_phase = phases.current;
    }
  }
  copies[threadIdx.x].clear();
}

}  // namespace llmc::stand_in
