#include <algorithm>
#include <cstdio>
#include <random>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "compiler/plan_checker.h"
#include "runtime/plan/overlap.h"
#include "tools/llmc/commands.h"
#include "tools/output.h"

namespace llmc {
namespace {

using Tokens = std::vector<int32_t>;

// A step for each of the plan's schedules, longest first, so that short ones have a past to read.
std::vector<Tokens> StepsFor(const Plan& plan) {
  // The CPU picks its kernels as it runs. The first step fills several pages.
  std::set<int, std::greater<>> sizes = {3 * kPageTokens + 8, 5, 1};
  for (const Launch& launch : plan.launches) sizes.insert(launch.min_rows);

  std::minstd_rand random;
  std::vector<Tokens> steps;
  for (const int size : sizes) {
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
  EngineOptions options{
      .device = device, .threads = threads, .max_outputs = static_cast<int>(steps[0].size())};
  for (const Tokens& tokens : steps) options.context += static_cast<int>(tokens.size());
  if (model.context_is_fixed) options.context = std::min(options.context, model.context_length);

  ASSIGN_OR_RETURN(const auto logits, CheckEveryOp(file, options, steps));
  RETURN_IF_ERROR(CheckOrdinaryRun(file, options, steps, logits));
  return Print(absl::StrCat(plan, " is intact and matches the reference\n"));
}

}  // namespace llmc
