#include "codegen/cuda/printer.h"

#include <limits>

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "gmock/gmock.h"

namespace llmc::simt {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string Print(absl::FunctionRef<void()> body) {
  Function function =
      Builder::Build({.threads = 64, .subgroup_width = kWarpThreads}, body).function;
  function.name = "example";
  return PrintCuda(function);
}

std::string PrintConstant(Float value) {
  return Print([&] { Global<Float>(0).Store(0, {value}); });
}

TEST(PrinterTest, PrintsAWholeKernel) {
  const std::string text = Print([] {
    const Global<Int> weights(0, Access::kWeights);
    const Global<Int> input(1);
    const Shared<Float> shared(64, 1);
    Local sum;
    For(Thread(), 256, 64, [&](Int i) {
      const Ints codes = weights.Load(i * 4 + 8, 4);
      sum = Float(sum) + ToFloat(Dot4(codes[3] & 0x0f0f0f0f, input[i], 0));
    });
    shared.Store(Thread(), {sum});
    Barrier();
    If(Thread() < 2, [&] { Global<Float>(2).Store(Thread(), shared.Load(Thread() ^ 63)); });
  });
  EXPECT_EQ(text, R"(extern "C" __global__ void __launch_bounds__(64) example(
    const u32* weights0,
    const u32* input1,
    u32* output2
) {
  __shared__ Shared<float, float, 64> shared0;
  float local1;
  local1 = 0.0f;
  #pragma unroll 1
  for (u32 i2 = threadIdx.x; int(i2) < 256; i2 += 64u) {
    const uint4 v7 = LoadWeights<uint4>(weights0, i2 * 4u, 8);
    const u32 v12 = Load<u32>(input1, i2);
    const float v19 = local1 + __int2float_rn(Dot4(v7.w & 0x0f0f0f0fu, v12, 0u));
    local1 = v19;
  }
  shared0.Store(local1, threadIdx.x);
  __syncthreads();
  if (int(threadIdx.x) < 2) {
    const float v25 = shared0.Load(threadIdx.x ^ 63u);
    Store(v25, output2, threadIdx.x);
  }
}
)");
}

TEST(PrinterTest, ReadsALocalBeforeItChanges) {
  const std::string swap = Print([] {
    Local a(1);
    Local b(2);
    const Float old_a = a;
    a = Float(b);
    b = old_a;
    Global<Float>(0).Store(0, {a, b});
  });
  EXPECT_THAT(swap, ContainsRegex("float v[0-9]+ = local0;\n +local0 = local1;\n +local1 = v"));
}

TEST(PrinterTest, KeepsWorkOutOfLoops) {
  const std::string text = Print([] {
    const Float scale = Exp2(ToFloat(Thread()));
    For(0, Thread(), 1, [&](Int i) { Global<Float>(0).Store(i, {scale}); });
  });
  EXPECT_LT(text.find("Exp2"), text.find("for ("));
}

TEST(PrinterTest, SpellsFloatsExactly) {
  EXPECT_THAT(PrintConstant(3), HasSubstr("Store(3.0f,"));
  EXPECT_THAT(PrintConstant(-0.0F), HasSubstr("Store(-0.0f,"));
  EXPECT_THAT(PrintConstant(1e-5F), HasSubstr("Store(1e-05f,"));
  EXPECT_THAT(PrintConstant(1 + 0x1p-23F), HasSubstr("Store(1.0000001f,"));
  EXPECT_THAT(PrintConstant(-std::numeric_limits<float>::infinity()),
              HasSubstr("Store(__uint_as_float(0xff800000u),"));
}

TEST(PrinterTest, ReadsIntegersAsSignedWhereTheIrDoes) {
  const std::string text = Print([] {
    const Int x = Global<Int>(0)[0];
    Global<Int>(1).Store(0, {Select(x < -1, Min(x, 5), ShiftRightSigned(x, 4))});
  });
  EXPECT_THAT(text, ContainsRegex(R"(int\(v[0-9]+\) < int\(0xffffffffu\))"));
  EXPECT_THAT(text, ContainsRegex(R"(min\(int\(v[0-9]+\), 5\))"));
  EXPECT_THAT(text, ContainsRegex(R"(int\(v[0-9]+\) >> 4u)"));
}

}  // namespace
}  // namespace llmc::simt
