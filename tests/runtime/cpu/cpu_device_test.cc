#include "runtime/cpu/cpu_device.h"

#include <atomic>
#include <cstdlib>
#include <vector>

#include "compiler/plan_checker.h"
#include "tests/runtime/cpu/instruction_sets.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace llmc::cpu {
namespace {

// Enough for attention to split the positions of the steps that follow.
constexpr int kPromptTokens = 260;
constexpr int kContext = 320;
const std::vector<int> kStepLengths = {kPromptTokens, 1, 3, 7};

std::shared_ptr<const PlanFile> CompileDecoder(const DecoderShape& shape) {
  return CompileAndOpen(RandomDecoder(shape), {.target = Target::kCpu}).value();
}

// Heads of 32, two to a cache head. With few threads, a block of attention has several cache heads.
std::shared_ptr<const PlanFile> CompileLlama() {
  return CompileDecoder({.layers = 1,
                         .width = 384,
                         .heads = 12,
                         .kv_heads = 6,
                         .hidden = 160,
                         .form = ParseForm("c8_z0_g32").value()});
}

std::vector<int32_t> Tokens(int count) {
  std::vector<int32_t> tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = (i * i + count) % DecoderShape().vocabulary;
  return tokens;
}

std::vector<float> LogitsWith(int threads, const std::shared_ptr<const PlanFile>& file) {
  const auto engine = Engine::Create(file, {.threads = threads, .context = kContext}).value();
  std::vector<float> logits;
  for (const int length : kStepLengths) {
    const absl::Span<const float> row = engine->Run({{0, Tokens(length)}}).value();
    logits.insert(logits.end(), row.begin(), row.end());
  }
  return logits;
}

TEST(CpuDeviceTest, EveryInstructionSetMatchesTheReference) {
  const auto gpt2 = CompileDecoder(
      {.layers = 1, .width = 40, .heads = 1, .kv_heads = 1, .hidden = 75, .like_gpt2 = true});
  // More heads share a cache head than a block holds.
  const auto crowded =
      CompileDecoder({.layers = 1, .width = 800, .heads = 100, .kv_heads = 1, .hidden = 32});
  for (const auto& file : {CompileLlama(), gpt2, crowded}) {
    ForEachInstructionSet([&] {
      ASSERT_OK_AND_ASSIGN(
          const auto checker,
          PlanChecker::Create(file, {.threads = 1, .context = kContext}, {.eight_bit = 0.025F}));
      for (const int length : kStepLengths) ASSERT_OK(checker->Run({{0, Tokens(length)}}));
    });
  }
}

TEST(CpuDeviceTest, ResultsDoNotDependOnTheNumberOfThreads) {
  const auto file = CompileLlama();
  const std::vector<float> expected = LogitsWith(1, file);
  for (const int threads : {2, 3, 16}) EXPECT_EQ(LogitsWith(threads, file), expected);
}

TEST(CpuDeviceTest, RunAllocatesNothing) {
  const auto file = CompileLlama();
  const Limits limits{.rows = {kMaxStepTokens, 1}, .context = kContext};
  ASSERT_OK_AND_ASSIGN(const auto device, OpenCpuDevice(2));
  ASSERT_OK(device->Load(file, PlaceBuffers(file->plan(), limits)));
  StepBuilder steps(limits, kContext, DecoderShape().vocabulary);
  for (const int length : kStepLengths) {
    ASSERT_OK_AND_ASSIGN(const Step* step, steps.Append({{0, Tokens(length)}}));
    const int64_t before = allocations;
    const bool ran = device->Run(*step).ok();
    EXPECT_EQ(allocations - before, 0);
    EXPECT_TRUE(ran);
  }
}

TEST(CpuDeviceTest, UsesTheInstructionSetThatIsChosen) {
  EXPECT_EQ(InstructionSetInUse(), InstructionSets().front());
  std::vector<std::string_view> used;
  ForEachInstructionSet([&] { used.push_back(InstructionSetInUse()); });
  EXPECT_EQ(used, InstructionSets());
}

TEST(CpuDeviceTest, RefusesAbsurdThreadCounts) {
  EXPECT_THAT(OpenCpuDevice(100000), FailsWith("cannot use 100000 threads"));
}

}  // namespace
}  // namespace llmc::cpu
