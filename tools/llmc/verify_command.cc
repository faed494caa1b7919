#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "compiler/plan_checker.h"
#include "runtime/plan/overlap.h"
#include "runtime/plan/step_shape.h"
#include "tools/llmc/commands.h"
#include "tools/output.h"

namespace llmc {
namespace {

using Tokens = std::vector<int32_t>;

// The sizes of steps that reach every launch, one after another in a sequence.
std::vector<int> SizesFor(const Plan& plan) {
  std::set<int> shallow = {1, 5};  // The CPU picks its kernels as it runs.
  std::set<int> deep;
  for (const Launch& launch : plan.launches) {
    (Holds(Condition::kDeepRuns, launch.conditions) ? deep : shallow).insert(launch.min_rows);
  }
  // The first step fills several pages, so that the others have a past to read.
  std::vector<int> sizes = {3 * kPageTokens + 8};
  sizes.insert(sizes.end(), shallow.begin(), shallow.end());
  const int gap = kDeepPosition - std::reduce(sizes.begin(), sizes.end());
  if (!deep.empty() && gap > 0) sizes.push_back(gap);
  sizes.insert(sizes.end(), deep.begin(), deep.end());
  return sizes;
}

std::vector<Tokens> StepsFor(const Plan& plan) {
  std::minstd_rand random;
  std::vector<Tokens> steps;
  for (const int size : SizesFor(plan)) {
    const int limit = plan.model->context_is_fixed ? plan.model->context_length : size;
    std::ranges::generate(steps.emplace_back(std::min(size, limit)),
                          [&] { return random() % plan.model->vocabulary_size; });
  }
  return steps;
}

// Appends a step to the sequence, which starts again when the context is full.
Chunk NextChunk(Engine& engine, const Tokens& tokens) {
  if (engine.length(0) + tokens.size() > engine.context()) engine.Rewind(0, 0);
  return {.tokens = tokens, .outputs = static_cast<int>(tokens.size())};
}

absl::StatusOr<std::vector<std::vector<float>>> CheckEveryOp(
    const std::shared_ptr<const PlanFile>& file, const EngineOptions& options,
    const std::vector<Tokens>& steps) {
  ASSIGN_OR_RETURN(const auto checker, PlanChecker::Create(file, options, {}));
  std::vector<std::vector<float>> logits;
  for (const Tokens& tokens : steps) {
    absl::FPrintF(stderr, "Checking a step of %d on %s\n", tokens.size(),
                  checker->engine().device_info().name);
    ASSIGN_OR_RETURN(logits.emplace_back(), checker->Run({NextChunk(checker->engine(), tokens)}));
  }
  absl::FPrintF(stderr, "The largest error of a row was %.3g%%\n", 100 * checker->worst_error());
  return logits;
}

// The checker gives every value memory of its own. Sharing the arena must change no bit.
absl::Status CheckOrdinaryRun(const std::shared_ptr<const PlanFile>& file,
                              const EngineOptions& options, const std::vector<Tokens>& steps,
                              const std::vector<std::vector<float>>& expected) {
  ASSIGN_OR_RETURN(const auto engine, Engine::Create(file, options));
  if (file->plan().target == Target::kCuda) {
    RETURN_IF_ERROR(CheckOverlap(file->plan(), engine->memory()));
  }
  for (size_t step = 0; step < steps.size(); ++step) {
    ASSIGN_OR_RETURN(const auto logits, engine->Run({NextChunk(*engine, steps[step])}));
    if (logits != absl::MakeConstSpan(expected[step])) {
      return absl::DataLossError(
          absl::StrCat("a step of ", steps[step].size(), " gave other logits when it ran again"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyCommand::Run() const {
  ASSIGN_OR_RETURN(const auto file, PlanFile::Open(plan));
  RETURN_IF_ERROR(InContext(file->CheckWeights(), plan));

  const ModelInfo& model = *file->plan().model;
  const std::vector<Tokens> steps = StepsFor(file->plan());
  EngineOptions options{.device = device, .threads = threads};
  for (const Tokens& tokens : steps) {
    options.context += static_cast<int>(tokens.size());
    options.max_outputs = std::max<int>(options.max_outputs, tokens.size());
  }
  if (model.context_is_fixed) options.context = std::min(options.context, model.context_length);

  ASSIGN_OR_RETURN(const auto logits, CheckEveryOp(file, options, steps));
  RETURN_IF_ERROR(CheckOrdinaryRun(file, options, steps, logits));
  return Print(absl::StrCat(plan, " is intact and matches the reference\n"));
}

}  // namespace llmc
