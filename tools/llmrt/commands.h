// The commands of llmrt, each with its options. docs/commands.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "runtime/plan/model_info.h"
#include "tools/prompt.h"

namespace llmc {

// What every command that loads a plan takes. 0 leaves a choice to the command or the engine.
struct PlanFlags {
  std::string path;
  int device = 0;
  int threads = 0;
  int context = 0;
  std::optional<bool> dependent_launch;
  std::optional<std::string> instruction_set;
};

struct RunCommand {
  PlanFlags plan;
  PromptSource prompt;
  std::optional<std::vector<int32_t>> tokens;
  int max_tokens = -1;  // Negative for no limit.
  SamplingDefaults sampling;
  int64_t seed = -1;  // Negative for a random one.
  std::vector<std::string> stops;
  bool ignore_eos = false;
  bool json = false;
  std::optional<std::string> logits_path;
  std::optional<std::string> profile_path;

  absl::Status Run() const;
};

struct BenchCommand {
  PlanFlags plan;
  int prompt_tokens = 512;
  int generated_tokens = 128;
  int depth = 0;
  int sequences = 1;
  int repetitions = 5;
  bool limits = false;
  bool json = false;

  absl::Status Run() const;
};

struct PerplexityCommand {
  PlanFlags plan;
  PromptSource text;
  int max_chunks = -1;  // Negative for all.

  absl::Status Run() const;
};

struct DevicesCommand {
  absl::Status Run() const;
};

}  // namespace llmc
