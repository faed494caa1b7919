// The host twin of codegen/cuda/prelude.cuh, with the CUDA built-ins that printed kernels use. It
// is put before every kernel that the stand-in compiles, so it includes nothing and leaves all real
// work to host_prelude.cc.
#ifndef LLMC_HOST_PRELUDE_H_
#define LLMC_HOST_PRELUDE_H_

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define __global__
#define __launch_bounds__(threads)
#define __shared__ static

namespace llmc::stand_in {

using u32 = unsigned;

template <typename T>
struct alignas(2 * sizeof(T)) Vector2 {
  T x, y;
};

template <typename T>
struct alignas(4 * sizeof(T)) Vector4 {
  T x, y, z, w;
};

using uint2 = Vector2<u32>;
using uint4 = Vector4<u32>;
using float2 = Vector2<float>;
using float4 = Vector4<float>;

extern uint2 threadIdx;
extern uint2 blockIdx;
extern uint2 gridDim;

uint2 make_uint2(u32 x, u32 y);
uint4 make_uint4(u32 x, u32 y, u32 z, u32 w);
float2 make_float2(float x, float y);
float4 make_float4(float x, float y, float z, float w);

int min(int a, int b);
int max(int a, int b);
float fminf(float a, float b);
float fmaxf(float a, float b);
float fabsf(float x);
float fmaf(float a, float b, float c);
float rsqrtf(float x);
float __fdividef(float a, float b);
float __int2float_rn(int x);
int __float2int_rn(float x);
u32 __float_as_uint(float x);
float __uint_as_float(u32 x);

u32 Dot4(int a, int b, int sum);
float Exp2(float x);
u32 PackHalves(float low, float high);
float2 UnpackHalves(u32 halves);
u32 FmaHalves(u32 a, u32 b, u32 c);

// The line of a call tells one barrier from another, and locates a fault.
void __syncthreads(int line = __builtin_LINE());
u32 ShuffleXor(u32 value, int lane_mask, int line = __builtin_LINE());
float ShuffleXor(float value, int lane_mask, int line = __builtin_LINE());
// NOLINTEND(bugprone-reserved-identifier)

float4 MultiplyF16(uint4 a, uint2 b, float4 c, int line = __builtin_LINE());
float4 MultiplyBf16(uint4 a, uint2 b, float4 c, int line = __builtin_LINE());
// Gives each lane its words of the four transposed parts whose rows the lanes offer.
uint4 TransposeParts(uint4 row, int line);

void ReleaseDependents();
void AwaitDependencies();

enum class GlobalAccess { kLoad, kLoadWeights, kStore };

// Checks an access, and returns where its bytes are on the host. A kernel only passes its pointers
// on, so each points to the stand-in's description of the argument.
void* AccessGlobal(GlobalAccess access, const u32* base, long words, int bytes, int line);

template <typename T>
T Load(const u32* base, int index, long offset = 0, int line = __builtin_LINE()) {
  return *static_cast<T*>(AccessGlobal(GlobalAccess::kLoad, base, index + offset, sizeof(T), line));
}

template <typename T>
T LoadWeights(const u32* base, int index, long offset = 0, int line = __builtin_LINE()) {
  return *static_cast<T*>(
      AccessGlobal(GlobalAccess::kLoadWeights, base, index + offset, sizeof(T), line));
}

template <typename T>
void Store(T value, u32* base, int index, long offset = 0, int line = __builtin_LINE()) {
  *static_cast<T*>(AccessGlobal(GlobalAccess::kStore, base, index + offset, sizeof(T), line)) =
      value;
}

// A word of shared memory, with who used it last and in which phase between barriers.
struct SharedWord {
  u32 value;
  u32 writer;
  u32 reader;
  unsigned long write_phase;
  unsigned long read_phase;
  bool in_flight;  // From the start of a copy to it, until its writer waits.
};

// Checks that an index is less than a length, and returns it.
u32 InRange(u32 index, u32 length, int line);
void ReadShared(SharedWord* words, int count, void* out, int line);
void WriteShared(SharedWord* words, int count, const void* in, int line);
void StartCopyTo(SharedWord* words, uint4 value, int line);
void AwaitCopies();

template <typename Lane, typename Element, int kLength>
struct Shared {
  static constexpr int kLanes = sizeof(Element) / sizeof(u32);

  Element Load(u32 index, int line = __builtin_LINE()) {
    Element value;
    ReadShared(words[InRange(index, kLength, line)], kLanes, &value, line);
    return value;
  }
  void Store(Element value, u32 index, int line = __builtin_LINE()) {
    WriteShared(words[InRange(index, kLength, line)], kLanes, &value, line);
  }
  uint4 LoadTransposed(u32 index, int line = __builtin_LINE()) {
    return TransposeParts(Load(index, line), line);
  }
  void StartCopy(u32 index, const u32* base, int word, long offset = 0,
                 int line = __builtin_LINE()) {
    StartCopyTo(words[InRange(index, kLength, line)],
                stand_in::Load<uint4>(base, word, offset, line), line);
  }
  void StoreLane(Lane value, u32 index, u32 lane, int line = __builtin_LINE()) {
    WriteShared(&words[InRange(index, kLength, line)][InRange(lane, kLanes, line)], 1, &value,
                line);
  }

  SharedWord words[kLength][kLanes];
};

// How the stand-in calls a kernel, whatever its parameters.
struct Entry {
  int parameter_count;
  void (*run_thread)(u32* const* arguments);
};

template <auto kKernel, typename... Parameters>
Entry MakeEntry(void (* /*kernel*/)(Parameters...)) {
  // Unlike a call's, a braced list's arguments are evaluated in order.
  struct Call {
    explicit Call(Parameters... arguments) { kKernel(arguments...); }
  };
  return {sizeof...(Parameters),
          [](u32* const* next) { Call{static_cast<Parameters>(*next++)...}; }};
}

}  // namespace llmc::stand_in

#endif  // LLMC_HOST_PRELUDE_H_
