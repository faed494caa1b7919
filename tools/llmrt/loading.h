// The steps with which the commands of llmrt start.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/engine.h"
#include "runtime/text/tokenizer.h"
#include "tools/llmrt/commands.h"

namespace llmc {

// Also chooses the instruction set, before any kernel runs.
absl::StatusOr<std::shared_ptr<const PlanFile>> OpenPlan(const PlanFlags& flags);

// Null where the plan has none.
absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Plan& plan);

// Loads a plan on the device that the flags choose, and says so on standard error. The flags'
// context, if any, replaces that of `options`.
absl::StatusOr<std::unique_ptr<Engine>> LoadEngine(std::shared_ptr<const PlanFile> file,
                                                   const PlanFlags& flags, EngineOptions options);

}  // namespace llmc
