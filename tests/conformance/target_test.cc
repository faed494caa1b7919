#include "tests/conformance/target_test.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "base/status.h"
#include "runtime/devices.h"

namespace llmc {

INSTANTIATE_TEST_SUITE_P(cpu, Conformance, testing::Values(Target::kCpu));
INSTANTIATE_TEST_SUITE_P(cuda, Conformance, testing::Values(Target::kCuda));
INSTANTIATE_TEST_SUITE_P(vulkan, Conformance, testing::Values(Target::kVulkan));

namespace {

EngineOptions RoomFor(const std::vector<StepLengths>& steps) {
  std::vector<int> lengths;
  int most_tokens = 0;
  for (const StepLengths& step : steps) {
    lengths.resize(std::max(lengths.size(), step.size()));
    std::transform(step.begin(), step.end(), lengths.begin(), lengths.begin(), std::plus());
    most_tokens = std::max(most_tokens, std::reduce(step.begin(), step.end()));
  }
  return {.context = std::ranges::max(lengths),
          .sequences = static_cast<int>(lengths.size()),
          .max_outputs = most_tokens};
}

}  // namespace

void Conformance::SetUp() {
  ASSERT_OK_AND_ASSIGN(const std::vector<DeviceInfo> devices, ListDevices(GetParam()));
  variant_ = devices[0].variant;
}

absl::StatusOr<std::shared_ptr<const PlanFile>> Conformance::Compile(
    Model model, const std::vector<std::string>& disabled_passes) const {
  CompileOptions options{
      .target = GetParam(), .variants = {variant_}, .disabled_passes = disabled_passes};
  const auto is_f32 = [](const auto& entry) { return entry.second.form == kF32Form; };
  if (std::ranges::all_of(model.weights, is_f32)) options.weights = kF32Form;
  return CompileAndOpen(std::move(model), options);
}

absl::Status Conformance::CheckSteps(Model model, const std::vector<StepLengths>& steps,
                                     const std::vector<std::string>& disabled_passes) const {
  const int vocabulary_size = model.info.vocabulary_size;
  ASSIGN_OR_RETURN(const auto file, Compile(std::move(model), disabled_passes));
  ASSIGN_OR_RETURN(const auto checker,
                   PlanChecker::Create(file, RoomFor(steps), kRandomModelTolerances));
  uint32_t seed = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    std::vector<std::vector<int32_t>> tokens(steps[index].size());
    std::vector<Chunk> chunks;
    for (int sequence = 0; sequence < tokens.size(); ++sequence) {
      const int length = steps[index][sequence];
      tokens[sequence] = RandomTokens(length, vocabulary_size, ++seed);
      if (length > 0) chunks.push_back({sequence, tokens[sequence], length});
    }
    RETURN_IF_ERROR(InContext(checker->Run(chunks).status(), absl::StrCat("step ", index)));
  }
  return absl::OkStatus();
}

std::vector<int32_t> RandomTokens(int count, int vocabulary_size, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<int32_t> tokens(count);
  std::ranges::generate(tokens, [&] { return random() % vocabulary_size; });
  return tokens;
}

}  // namespace llmc
