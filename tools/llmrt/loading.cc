#include "tools/llmrt/loading.h"

#include <cstdio>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "runtime/cpu/kernels/instruction_set.h"

namespace llmc {

absl::StatusOr<std::shared_ptr<const PlanFile>> OpenPlan(const PlanFlags& flags) {
  if (flags.instruction_set) {
    RETURN_IF_ERROR(cpu::UseInstructionSet(*flags.instruction_set));
  }
  return PlanFile::Open(flags.path);
}

absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Plan& plan) {
  if (plan.tokenizer == nullptr) return nullptr;
  return Tokenizer::Create(*plan.tokenizer);
}

absl::StatusOr<std::unique_ptr<Engine>> LoadEngine(std::shared_ptr<const PlanFile> file,
                                                   const PlanFlags& flags, EngineOptions options) {
  options.device = flags.device;
  options.threads = flags.threads;
  options.dependent_launch = flags.dependent_launch;
  if (flags.context > 0) options.context = flags.context;
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Create(std::move(file), options));

  const int own_length = engine->plan().model->context_length;
  std::string note;
  if (engine->context() > own_length) {
    note = absl::StrCat(" (the model was trained for ", own_length, ")");
  } else if (engine->context() < own_length && options.context == 0) {
    note = absl::StrCat(" (lowered from ", own_length, " to fit in memory)");
  }
  absl::FPrintF(stderr, "%s: %s, context %d%s\n", TargetName(engine->plan().target),
                engine->device_info().name, engine->context(), note);
  return engine;
}

}  // namespace llmc
