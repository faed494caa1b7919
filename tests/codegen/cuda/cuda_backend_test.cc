#include "codegen/cuda/cuda_backend.h"

#include <cstdlib>
#include <optional>
#include <ostream>

#include "absl/strings/match.h"
#include "base/status.h"
#include "codegen/cuda/nvrtc.h"
#include "tests/support/files.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using testing::HasSubstr;
using testing::Not;

// No weight is ever read, so a model of any size costs only its kernels.
absl::StatusOr<std::vector<Kernel>> KernelsOf(const DecoderShape& shape, CompileOptions options) {
  options.target = Target::kCuda;
  ASSIGN_OR_RETURN(Compilation compilation, Compilation::Lower(RandomDecoder(shape), options));
  RETURN_IF_ERROR(compilation.GenerateKernels());
  return compilation.plan().kernels;
}

std::string Disassemble(const Binary& cubin) {
  const ScratchDirectory directory;
  WriteFile(directory / "kernel.cubin", std::string(cubin.code.begin(), cubin.code.end()));
  const std::string command = absl::StrCat("'" LLMC_CUOBJDUMP "' -sass '",
                                           directory / "kernel.cubin", "' >'", directory / "sass'");
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  return ReadFile(directory / "sass");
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

TEST(CudaBackendTest, IsDeterministic) {
  ASSERT_OK_AND_ASSIGN(const auto first, KernelsOf({.layers = 0}, {.variants = {90}}));
  ASSERT_OK_AND_ASSIGN(const auto second, KernelsOf({.layers = 0}, {.variants = {90, 90}}));
  ASSERT_FALSE(first.empty());
  EXPECT_TRUE(first == second);
}

struct RealModel {
  std::string name;
  DecoderShape shape;
  std::string form;
  std::optional<WeightForm> converted_to;
};

void PrintTo(const RealModel& model, std::ostream* out) { *out << model.name; }

class RealModelTest : public testing::TestWithParam<RealModel> {};

TEST_P(RealModelTest, HasFastKernelsForBothUsualArchitectures) {
  DecoderShape shape = GetParam().shape;
  ASSERT_OK_AND_ASSIGN(shape.form, ParseForm(GetParam().form));
  ASSERT_OK_AND_ASSIGN(const auto kernels, KernelsOf(shape, {.weights = GetParam().converted_to}));
  int matvecs = 0;
  for (const Kernel& kernel : kernels) {
    SCOPED_TRACE(kernel.name);
    std::vector<std::pair<BinaryKind, int>> binaries;
    for (const Binary& binary : kernel.binaries) {
      binaries.emplace_back(binary.kind, binary.variant);
      EXPECT_EQ(binary.spill_bytes, 0);
    }
    ASSERT_THAT(binaries, testing::ElementsAre(
                              std::pair(BinaryKind::kPtx, 80), std::pair(BinaryKind::kCubin, 80),
                              std::pair(BinaryKind::kPtx, 90), std::pair(BinaryKind::kCubin, 90)));
    // Disassembly is slow, so one matvec speaks for the rest.
    if (!kernel.name.starts_with("matvec") || ++matvecs > 1) continue;
    const std::string sass = Disassemble(kernel.binaries.back());
    EXPECT_TRUE(absl::StrContains(sass, "LDG.E.128.CONSTANT"));
    EXPECT_EQ(absl::StrContains(sass, "IDP.4A"), !GetParam().converted_to);
  }
  EXPECT_GT(matvecs, 0);
}

// The layers between the first and the last add no kernels.
constexpr DecoderShape kLlama1b{
    .layers = 2, .width = 2048, .heads = 32, .kv_heads = 8, .hidden = 8192, .vocabulary = 128256};
constexpr DecoderShape kLlama7b{
    .layers = 2, .width = 4096, .heads = 32, .kv_heads = 32, .hidden = 11008, .vocabulary = 32000};

INSTANTIATE_TEST_SUITE_P(Llama, RealModelTest,
                         testing::Values(RealModel{"1b_q4_k", kLlama1b, "c4_z0_g32_s6_b256_min"},
                                         RealModel{"1b_q6_k", kLlama1b, "c6_z32_g16_s8_b256"},
                                         RealModel{"1b_bf16", kLlama1b, "c8_z0_g32", kBf16Form},
                                         RealModel{"7b_q4_0", kLlama7b, "c4_z8_g32"}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace llmc
