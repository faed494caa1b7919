// What printed kernels use besides CUDA's built-in functions, and the only place for inline PTX.
// Everything here has a twin for the host in tests/runtime/cuda/stand_in/host_prelude.h.

// The kernel IR's integers wrap around, which in C++ only unsigned ones do.
using u32 = unsigned;

// Global memory is addressed in words. The two terms are widened apart, so that the constant one
// becomes part of the instruction.
template <typename T>
__device__ __forceinline__ T Load(const u32* base, int index, int offset = 0) {
  return *reinterpret_cast<const T*>(base + index + offset);
}

// A non-coherent load, which is safe only on memory that no launch writes.
template <typename T>
__device__ __forceinline__ T LoadWeights(const u32* base, int index, int offset = 0) {
  return __ldg(reinterpret_cast<const T*>(base + index + offset));
}

template <typename T>
__device__ __forceinline__ void Store(T value, u32* base, int index, int offset = 0) {
  *reinterpret_cast<T*>(base + index + offset) = value;
}

// An array in shared memory, accessed by the element or by one lane of an element.
template <typename Lane, typename Element, int kLength>
struct Shared {
  __device__ __forceinline__ Element Load(u32 index) const { return elements[index]; }
  __device__ __forceinline__ void Store(Element value, u32 index) { elements[index] = value; }
  __device__ __forceinline__ Lane LoadLane(u32 index, u32 lane) const {
    return reinterpret_cast<const Lane*>(elements + index)[lane];
  }
  __device__ __forceinline__ void StoreLane(Lane value, u32 index, u32 lane) {
    reinterpret_cast<Lane*>(elements + index)[lane] = value;
  }

  Element elements[kLength];
};

template <typename T>
__device__ __forceinline__ T ShuffleXor(T value, int lane_mask) {
  return __shfl_xor_sync(0xffffffffu, value, lane_mask);
}

// Before sm_90 launches never overlap, and in a launch that does not, these two do nothing.
__device__ __forceinline__ void ReleaseDependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ __forceinline__ void AwaitDependencies() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ __forceinline__ u32 Dot4(int a, int b, int sum) { return __dp4a(a, b, sum); }

__device__ __forceinline__ float Exp2(float x) {
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

__device__ __forceinline__ u32 PackHalves(float low, float high) {
  u32 halves;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(high), "f"(low));
  return halves;
}

__device__ __forceinline__ float2 UnpackHalves(u32 halves) {
  float2 result;
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
      : "=f"(result.x), "=f"(result.y)
      : "r"(halves));
  return result;
}
