#include "codegen/cuda/cuda_backend.h"

#include "base/status.h"
#include "codegen/cuda/nvrtc.h"
#include "tests/codegen/cuda/disassembly.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using testing::HasSubstr;
using testing::Not;

absl::StatusOr<std::vector<Kernel>> KernelsOf(const DecoderShape& shape, CompileOptions options) {
  options.target = Target::kCuda;
  ASSIGN_OR_RETURN(Compilation compilation, Compilation::Lower(RandomDecoder(shape), options));
  RETURN_IF_ERROR(compilation.GenerateKernels());
  return compilation.plan().kernels;
}

absl::StatusOr<Binary> CubinOf(const std::string& body) {
  ASSIGN_OR_RETURN(const Nvrtc nvrtc, Nvrtc::Load());
  const std::string source = absl::StrCat(
      "extern \"C\" __global__ void __launch_bounds__(1024) example(const u32* in, u32* out) {\n",
      body, "\n}\n");
  ASSIGN_OR_RETURN(const CompiledKernel kernel, nvrtc.Compile(source, 90));
  return kernel.cubin;
}

TEST(NvrtcTest, ReportsSpills) {
  // 1,024 threads have 64 registers each, and the stores may change what the loads read.
  ASSERT_OK_AND_ASSIGN(const Binary cubin, CubinOf(R"(
      u32 values[100];
      #pragma unroll
      for (int i = 0; i < 100; ++i) values[i] = Load<u32>(in, threadIdx.x, 1024 * i);
      __syncthreads();
      #pragma unroll
      for (int i = 0; i < 100; ++i) Store(values[i], out, threadIdx.x, 1024 * i);)"));
  EXPECT_EQ(cubin.registers, 64);
  EXPECT_GE(cubin.spill_bytes, (100 - 64) * 4);
}

TEST(NvrtcTest, ReportsErrorsByTheKernelsOwnLines) {
  EXPECT_THAT(CubinOf("Undeclared();"), FailsWith("kernel.cu(2): error"));
}

TEST(NvrtcTest, MovesVectorsWholeAndLoadsActivationsCoherently) {
  ASSERT_OK_AND_ASSIGN(const Binary cubin, CubinOf(R"(
      __shared__ Shared<float, float4, 1024> shared;
      const float4 v = Load<float4>(in, 4 * threadIdx.x);
      shared.Store(make_float4(v.w, v.z, v.y + 1, v.x), threadIdx.x);
      __syncthreads();
      Store(shared.Load(threadIdx.x ^ 99), out, 4 * threadIdx.x);)"));
  const std::string sass = Disassemble(cubin);
  for (const char* access : {"LDG.E.128", "STS.128", "LDS.128", "STG.E.128"}) {
    EXPECT_THAT(sass, HasSubstr(access));
  }
  EXPECT_THAT(sass, Not(HasSubstr(".CONSTANT")));
}

TEST(CudaBackendTest, RefusesArchitecturesByName) {
  EXPECT_THAT(MakeCudaBackend({75}), FailsWith("cannot compile for sm_75; --arch takes sm_80, "));
  EXPECT_THAT(MakeCudaBackend({90, 91}), FailsWith("cannot compile for sm_91"));
}

TEST(CudaBackendTest, RefusesAMatrixThatKernelsCannotIndex) {
  // Coded weights are invented only as they are read, and these never are.
  const DecoderShape shape{
      .layers = 0, .width = 12288, .vocabulary = 256000, .form = ParseForm("c8_z0_g32").value()};
  EXPECT_THAT(KernelsOf(shape, {.weights = kF32Form}), FailsWith("matrices of up to 8 GiB"));
}

TEST(CudaBackendTest, IsDeterministic) {
  ASSERT_OK_AND_ASSIGN(const auto first, KernelsOf({.layers = 0}, {.variants = {90}}));
  ASSERT_OK_AND_ASSIGN(const auto second, KernelsOf({.layers = 0}, {.variants = {90, 90}}));
  ASSERT_FALSE(first.empty());
  EXPECT_TRUE(first == second);
}

}  // namespace
}  // namespace llmc
