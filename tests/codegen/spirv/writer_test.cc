// Runs what the writer makes of each operation, and compares it with the same arithmetic in C++.
#include "codegen/spirv/writer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "base/float16.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/spirv/spirv_tools.h"
#include "codegen/spirv/vulkan_backend.h"
#include "tests/runtime/vulkan/kernel_plan.h"
#include "tests/support/status.h"

namespace llmc::simt {
namespace {

using testing::HasSubstr;

constexpr int kThreads = KernelPlan::kThreads;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename Function>
auto ForEachThread(Function function) {
  std::vector<decltype(function(0))> values(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) values[thread] = function(thread);
  return values;
}

// The words that the threads of one block compute.
std::vector<int32_t> Evaluate(KernelPlan& plan, const std::function<Int()>& word) {
  plan.AddLaunch([&] { Global<Int>(KernelPlan::kLogits).Store(Thread(), {word()}); });
  EXPECT_OK(plan.Compile());
  EXPECT_OK(plan.Load());
  const std::vector<float> logits = plan.Run().value();
  return ForEachThread([&](int thread) { return std::bit_cast<int32_t>(logits[thread]); });
}

void ExpectOnInts(const std::function<Int(Int, Int)>& kernel,
                  const std::function<int32_t(int32_t, int32_t)>& expected) {
  const auto a = ForEachThread([](uint32_t i) -> int32_t { return i * 0x9e3779b9; });
  // The same words in another order, in which every sixteenth keeps its place.
  const auto b = ForEachThread([&](int i) { return a[i * 41 % kThreads]; });
  KernelPlan plan;
  const Global<Int> a_words(plan.AddWeights(a));
  const Global<Int> b_words(plan.AddWeights(b));
  EXPECT_EQ(Evaluate(plan, [&] { return kernel(a_words[Thread()], b_words[Thread()]); }),
            ForEachThread([&](int i) { return expected(a[i], b[i]); }));
}

// Repeats the inputs to fill a block.
std::vector<int32_t> EvaluateOnFloats(const std::vector<float>& inputs,
                                      const std::function<Int(Float)>& kernel) {
  KernelPlan plan;
  const Global<Float> values(plan.AddWeights(inputs));
  std::vector<int32_t> words =
      Evaluate(plan, [&] { return kernel(values[Thread() % inputs.size()]); });
  words.resize(inputs.size());
  return words;
}

void ExpectOnFloats(const std::vector<float>& inputs, const std::function<Float(Float)>& kernel,
                    const std::vector<float>& expected) {
  const auto words = EvaluateOnFloats(inputs, [&](Float x) { return BitsOf(kernel(x)); });
  for (int i = 0; i < inputs.size(); ++i) {
    EXPECT_FLOAT_EQ(std::bit_cast<float>(words[i]), expected[i]) << "for " << inputs[i];
  }
}

TEST(SpirvWriterTest, IntegersHaveTheStatedSignedness) {
  ExpectOnInts([](Int a, Int b) { return (a * b - a) ^ (a | b); },
               [](uint32_t a, uint32_t b) { return (a * b - a) ^ (a | b); });
  ExpectOnInts([](Int a, Int b) { return a / 7 + a % (b | 1); },
               [](uint32_t a, uint32_t b) { return a / 7 + a % (b | 1); });
  ExpectOnInts([](Int a, Int b) { return (a >> (b & 31)) ^ ShiftRightSigned(b, 9) ^ (a << 3); },
               [](uint32_t a, int32_t b) { return (a >> (b & 31)) ^ (b >> 9) ^ (a << 3); });
  ExpectOnInts([](Int a, Int b) { return Min(a, b) ^ (Max(a, b) >> 1); },
               [](int32_t a, int32_t b) {
                 return std::min(a, b) ^ (static_cast<uint32_t>(std::max(a, b)) >> 1);
               });
  ExpectOnInts([](Int a, Int b) { return Select(a < b && a < 0, 1, Select(a == b, a, b)); },
               [](int32_t a, int32_t b) { return a < b && a < 0 ? 1 : b; });
}

TEST(SpirvWriterTest, DotProductTakesSignedBytes) {
  ExpectOnInts([](Int a, Int b) { return Dot4(a, b, 5); },
               [](int32_t a, int32_t b) {
                 int32_t sum = 5;
                 for (int bit = 0; bit < 32; bit += 8) {
                   sum += static_cast<int8_t>(a >> bit) * static_cast<int8_t>(b >> bit);
                 }
                 return sum;
               });
}

TEST(SpirvWriterTest, FloatArithmetic) {
  ExpectOnFloats({-4, 0.25}, [](Float x) { return Fma(x, x, 3) / (x - 2) * Rsqrt(Abs(x)); },
                 {-19.0 / 12, -3.5});
  ExpectOnFloats({-2.5, -1.5, -0.7, 0.5, 1.5, 2.51}, [](Float x) { return ToFloat(RoundToInt(x)); },
                 {-2, -2, -1, 0, 2, 3});
}

TEST(SpirvWriterTest, InfinitiesSurvive) {
  ExpectOnFloats({-kInfinity, -1e30, 0, 3}, [](Float x) { return Exp2(x); }, {0, 0, 1, 8});
  ExpectOnFloats({-kInfinity, 1, kInfinity},
                 [](Float x) { return Min(Max(x * 2 + 1, -kInfinity), 9); }, {-kInfinity, 3, 9});
}

TEST(SpirvWriterTest, HalvesRoundToNearestEven) {
  const std::vector<float> inputs = {0,           1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1.01p-11,
                                     2 - 0x1p-12, 65504,       0x3p-24,     0.1};
  const std::vector<int32_t> halves = {0, 0x3c00, 0x3c02, 0x3c01, 0x4000, 0x7bff, 3, 0x2e66};
  const auto words = EvaluateOnFloats(inputs, [](Float x) { return PackF16(x * -1, x); });
  for (int i = 0; i < inputs.size(); ++i) {
    EXPECT_EQ(words[i], halves[i] << 16 | 0x8000 | halves[i]) << "for " << inputs[i];
  }
}

TEST(SpirvWriterTest, SubnormalHalvesAreKept) {
  ExpectOnInts(
      [](Int a, Int) { return BitsOf(UnpackF16(a & 0x07ffffff)[1]); },
      [](int32_t a, int32_t) { return std::bit_cast<int32_t>(F16ToFloat(a >> 16 & 0x7ff)); });
}

TEST(SpirvWriterTest, LoadsVectorsAtANegativeIndexPlusAnOffset) {
  KernelPlan plan;
  const Global<Int> squares(plan.AddWeights(ForEachThread([](int i) { return i * i; })));
  const auto kernel = [&] { return squares.Load((Thread() & 7) * -4 + 28, 4)[3]; };
  EXPECT_EQ(Evaluate(plan, kernel),
            ForEachThread([](int i) { return (31 - i % 8 * 4) * (31 - i % 8 * 4); }));
}

TEST(SpirvWriterTest, NestedLoopsAndBranchesCarryLocals) {
  const auto kernel = [] {
    Local sum;
    For(0, Thread() % 9, 2, [&](Int outer) {
      If(outer < 5, [&] { For(outer, 4, 1, [&](Int inner) { sum = sum + ToFloat(inner); }); });
    });
    return RoundToInt(sum);
  };
  KernelPlan plan;
  EXPECT_EQ(Evaluate(plan, kernel),
            ForEachThread([](int i) { return (i % 9 > 0 ? 6 : 0) + (i % 9 > 2 ? 5 : 0); }));
}

TEST(SpirvWriterTest, ThreadsMeetThroughSharedMemoryAndShuffles) {
  const auto kernel = [] {
    const Shared<Int> shared(kThreads / 4, 4);
    shared.StoreLane(Thread() / 4, Thread() % 4, Thread());
    Barrier();
    const Int mirrored = shared.Load((kThreads - 1 - Thread()) / 4)[2];
    return Int::Of(Builder::Current().Compute(
        {}, {.op = Op::kShuffleXor, .operands = {mirrored.id()}, .immediate = 5}));
  };
  KernelPlan plan;
  EXPECT_EQ(Evaluate(plan, kernel),
            ForEachThread([](int i) { return (kThreads - 1 - (i ^ 5)) / 4 * 4 + 2; }));
}

TEST(VulkanTargetTest, PlanHoldsEachWidthAndNamesWhatItNeeds) {
  KernelPlan plan;
  plan.AddLaunch([] {
    const Global<Int> words(KernelPlan::kLogits);
    words.Store(0, Ints(4, Dot4(Thread(), Team::Subgroup().lane(), 0)));
  });
  plan.AddLaunch([] { Global<Int>(KernelPlan::kLogits).Store(0, {Thread()}); });
  ASSERT_OK(plan.Compile());
  EXPECT_EQ(
      plan.plan().required_features,
      (std::vector<std::string>{"bufferDeviceAddress", "shaderInt64", "shaderIntegerDotProduct",
                                "shaderSignedZeroInfNanPreserveFloat32"}));
  std::vector<int> widths;
  for (const Binary& binary : plan.plan().kernels[0].binaries) {
    widths.push_back(binary.variant);
    ASSERT_OK_AND_ASSIGN(const std::string text, DisassembleSpirv(binary));
    EXPECT_THAT(text, HasSubstr("OpSDot"));
    EXPECT_THAT(text, HasSubstr("Aligned 16"));
    EXPECT_THAT(text, HasSubstr("DenormPreserve 16"));
  }
  EXPECT_EQ(widths, (std::vector{8, 16, 32, 64}));
  EXPECT_EQ(plan.plan().kernels[1].binaries.size(), 1) << "it is the same for every width";
}

TEST(VulkanTargetTest, RefusesAnUnusualWidth) {
  EXPECT_THAT(MakeVulkanTarget({32, 12}), FailsWith("width of 12; use one of 8, 16, 32, 64"));
}

TEST(VulkanTargetTest, ValidatesEveryKernel) {
  const Function branch_on_integer = {
      .name = "broken",
      .threads = 64,
      .subgroup_width = 32,
      .value_types = {Type()},
      .body = {{.op = Op::kConstant, .result = 0}, {.op = Op::kIf, .operands = {0}}}};
  Plan plan;
  EXPECT_THAT(MakeVulkanTarget({32}).value()->Compile({{branch_on_integer}}, plan),
              FailsWith("kernel broken: invalid SPIR-V"));
}

TEST(VulkanTargetTest, DisassemblyRefusesOtherBytes) {
  Binary binary;
  binary.code.assign(40, 1);
  EXPECT_THAT(DisassembleSpirv(binary), FailsWith("invalid SPIR-V"));
}

}  // namespace
}  // namespace llmc::simt
