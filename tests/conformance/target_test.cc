#include "tests/conformance/target_test.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>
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

CompileOptions Conformance::OptionsFor(const Model& model,
                                       const std::vector<std::string>& disabled_passes) const {
  CompileOptions options{.target = GetParam(),
                         .variants = {variant_},
                         .disabled_passes = disabled_passes,
                         .tuning = tuning_};
  const auto is_f32 = [](const auto& entry) { return entry.second.form == kF32Form; };
  if (std::ranges::all_of(model.weights, is_f32)) options.weights = kF32Form;
  return options;
}

absl::StatusOr<std::shared_ptr<const PlanFile>> Conformance::Compile(
    Model model, const std::vector<std::string>& disabled_passes) const {
  const CompileOptions options = OptionsFor(model, disabled_passes);
  return CompileAndOpen(std::move(model), options);
}

// All knobs turn together, each to a value that it has not yet had. One knob's value may hide
// another, so each round starts from a tuning under which a knob with values left was seen.
absl::Status Conformance::CheckEveryVariant(absl::FunctionRef<Model()> make_model,
                                            const std::vector<StepLengths>& steps) {
  struct Knob {
    std::set<int> untried;
    Tuning seen_with;
  };
  std::map<std::pair<std::string, std::string>, Knob> knobs;
  while (true) {
    ASSIGN_OR_RETURN(const Compilation lowered,
                     Compilation::Lower(make_model(), OptionsFor(make_model(), {})));
    std::string settings;
    for (const Choice& choice : lowered.plan().choices) {
      const Knob fresh{{choice.values.begin(), choice.values.end()}, tuning_};
      knobs.try_emplace({choice.task, choice.knob}, fresh)
          .first->second.untried.erase(choice.value);
      absl::StrAppend(&settings, choice.knob, "=", choice.value, " ");
    }
    RETURN_IF_ERROR(InContext(CheckSteps(make_model(), steps), settings));

    const auto next =
        std::ranges::find_if(knobs, [](const auto& each) { return !each.second.untried.empty(); });
    if (next == knobs.end()) return absl::OkStatus();
    tuning_ = next->second.seen_with;
    for (const auto& [name, knob] : knobs) {
      if (!knob.untried.empty()) tuning_.values[name.first][name.second] = *knob.untried.rbegin();
    }
  }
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
