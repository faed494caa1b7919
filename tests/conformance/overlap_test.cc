// A race between launches is rare and its error small, so whole decoders are compared bit for bit,
// over many repeats, with and without dependent launch.
#include "runtime/plan/overlap.h"

#include <cstdlib>
#include <cstring>
#include <string>

#include "base/status.h"
#include "runtime/devices.h"
#include "runtime/plan/step_shape.h"
#include "tests/conformance/target_test.h"

namespace llmc {
namespace {

constexpr int kShallow = 0;  // The two sequences.
constexpr int kDeep = 1;
constexpr int kContext = kDeepPosition + kPageTokens;
constexpr int kMaxOutputs = 4;

struct Workload {
  DecoderShape shape;
  int repeats;
  std::vector<StepLengths> steps;
};

// Only a real GPU runs launches side by side. There, LLMC_REPEATS asks for more repeats, which also
// takes a model whose kernels have many blocks. Elsewhere a little work reaches the code.
Workload WorkloadFor(DecoderShape shape) {
  constexpr int kFewRepeats = 2;
  const char* asked = std::getenv("LLMC_REPEATS");
  const int repeats = asked == nullptr ? kFewRepeats : std::stoi(asked);
  std::vector<StepLengths> steps = {{20, 0}, {1, 0}, {3, 0}, {0, 1}, {1, 2}};
  if (repeats <= kFewRepeats) return {shape, kFewRepeats, steps};
  shape.layers = 4;
  shape.width *= 16;
  shape.heads *= 4;
  shape.kv_heads *= 4;
  shape.hidden = 2048;
  shape.vocabulary = 4000;
  steps.insert(steps.end(), {{13, 0}, {100, 30}, {400, 0}, {1, 0}});
  return {shape, repeats, steps};
}

absl::StatusOr<std::unique_ptr<Engine>> Start(std::shared_ptr<const PlanFile> file,
                                              bool dependent_launch) {
  const EngineOptions options{.context = kContext,
                              .sequences = 2,
                              .max_outputs = kMaxOutputs,
                              .dependent_launch = dependent_launch};
  ASSIGN_OR_RETURN(auto engine, Engine::Create(std::move(file), options));
  const int vocabulary_size = engine->plan().model->vocabulary_size;
  RETURN_IF_ERROR(
      engine->Run({{kDeep, RandomTokens(kDeepPosition, vocabulary_size, 0), 0}}).status());
  return engine;
}

// The logits of each step.
using Round = std::vector<std::vector<float>>;

// Rounds alternate between two texts, so that what one leaves in the KV cache is wrong for the
// next.
absl::StatusOr<Round> RunRound(Engine& engine, const Workload& workload, int round) {
  engine.Rewind(kShallow, 0);
  engine.Rewind(kDeep, kDeepPosition);
  Round logits;
  uint32_t seed = round % 2 * 1000;
  for (const StepLengths& lengths : workload.steps) {
    std::vector<int32_t> tokens[2];
    std::vector<Chunk> chunks;
    for (const int sequence : {kShallow, kDeep}) {
      const int length = lengths[sequence];
      tokens[sequence] = RandomTokens(length, workload.shape.vocabulary, ++seed);
      if (length > 0)
        chunks.push_back({sequence, tokens[sequence], std::min(length, kMaxOutputs / 2)});
    }
    ASSIGN_OR_RETURN(const absl::Span<const float> rows, engine.Run(chunks));
    logits.emplace_back(rows.begin(), rows.end());
  }
  return logits;
}

void ExpectRepeats(Engine& engine, const Workload& workload, const std::vector<Round>& expected) {
  for (int round = 0; round < workload.repeats; ++round) {
    ASSERT_OK_AND_ASSIGN(const Round logits, RunRound(engine, workload, round));
    for (size_t step = 0; step < logits.size(); ++step) {
      const std::vector<float>& wanted = expected[round % 2][step];
      ASSERT_EQ(std::memcmp(logits[step].data(), wanted.data(), wanted.size() * sizeof(float)), 0)
          << "round " << round << ", step " << step;
    }
  }
}

// Every schedule passes the checker, and would not if its kernels waited last.
void ExpectOverlapIsProved(Plan plan) {
  const MemoryLayout memory =
      PlaceBuffers(plan, {.rows = {kMaxStepTokens, kMaxStepTokens}, .context = kContext});
  EXPECT_OK(CheckOverlap(plan, memory));
  for (Launch& launch : plan.launches) {
    for (Argument& argument : launch.arguments) argument.early = true;
  }
  EXPECT_THAT(CheckOverlap(plan, memory), FailsWith("before its wait"));
}

void ExpectNoRaces(const std::shared_ptr<const PlanFile>& file, const Workload& workload) {
  ASSERT_OK_AND_ASSIGN(const auto serial, Start(file, /*dependent_launch=*/false));
  std::vector<Round> expected;
  for (const int round : {0, 1}) {
    ASSERT_OK_AND_ASSIGN(expected.emplace_back(), RunRound(*serial, workload, round));
  }
  ASSERT_NE(expected[0], expected[1]);
  ExpectRepeats(*serial, workload, expected);

  const DeviceInfo& device = serial->device_info();
  if (device.target != Target::kCuda || device.variant < 90) return;
  SCOPED_TRACE("with dependent launch");
  ExpectOverlapIsProved(file->plan());
  ASSERT_OK_AND_ASSIGN(const auto overlapped, Start(file, /*dependent_launch=*/true));
  ExpectRepeats(*overlapped, workload, expected);
}

TEST_P(Conformance, QuantizedLlamaHasNoRaces) {
  const Workload workload =
      WorkloadFor({.layers = 1, .hidden = 256, .form = ParseForm("c4_z8_g32").value()});
  ASSERT_OK_AND_ASSIGN(const auto file, Compile(RandomDecoder(workload.shape)));
  ExpectNoRaces(file, workload);
}

TEST_P(Conformance, SixteenBitGpt2HasNoRaces) {
  const Workload workload =
      WorkloadFor({.layers = 1, .kv_heads = 4, .form = kBf16Form, .like_gpt2 = true});
  ASSERT_OK_AND_ASSIGN(const auto file, Compile(RandomDecoder(workload.shape)));
  ExpectNoRaces(file, workload);
}

TEST(DependentLaunchTest, IsRefusedOnOtherTargets) {
  for (const Target target : {Target::kCpu, Target::kVulkan}) {
    EXPECT_THAT(OpenDevice({.target = target}, /*threads=*/1, /*dependent_launch=*/true),
                FailsWith("--dependent-launch needs a CUDA plan"));
  }
}

}  // namespace
}  // namespace llmc
