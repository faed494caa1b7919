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

// Decoding reads most weights once, so they are the first to leave the caches. A non-coherent load
// would not do: the assembler moves those past the dependency wait.
template <typename T>
__device__ __forceinline__ T LoadWeights(const u32* base, int index, int offset = 0) {
  return __ldcs(reinterpret_cast<const T*>(base + index + offset));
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
  __device__ __forceinline__ void StoreLane(Lane value, u32 index, u32 lane) {
    reinterpret_cast<Lane*>(elements + index)[lane] = value;
  }

  __device__ __forceinline__ uint4 LoadTransposed(u32 index) const {
    uint4 parts;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts.x), "=r"(parts.y), "=r"(parts.z), "=r"(parts.w)
                 : "r"(AddressOf(index))
                 : "memory");
    return parts;
  }

  __device__ __forceinline__ void StartCopy(u32 index, const u32* base, int word, int offset = 0) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(AddressOf(index)), "l"(__cvta_generic_to_global(base + word + offset))
                 : "memory");
  }

  __device__ __forceinline__ u32 AddressOf(u32 index) const {
    return u32(__cvta_generic_to_shared(elements)) + index * u32(sizeof(Element));
  }

  Element elements[kLength];
};

__device__ __forceinline__ void AwaitCopies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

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

__device__ __forceinline__ u32 FmaHalves(u32 a, u32 b, u32 c) {
  u32 halves;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(halves) : "r"(a), "r"(b), "r"(c));
  return halves;
}

#define LLMC_MULTIPLY_FRAGMENTS(name, type)                                        \
  __device__ __forceinline__ float4 name(uint4 a, uint2 b, float4 c) {             \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
                 ".f32 "                                                           \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)                      \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));    \
    return c;                                                                      \
  }
LLMC_MULTIPLY_FRAGMENTS(MultiplyF16, "f16")
LLMC_MULTIPLY_FRAGMENTS(MultiplyBf16, "bf16")
