// The commands of llmc. docs/commands.md describes them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/prompt.h"

namespace llmc {

// How a model is compiled, as the command line spells it.
struct CompileFlags {
  std::string target = "auto";
  std::vector<std::string> architectures;
  std::string weights = "auto";
  std::vector<std::string> disabled_passes;
  std::optional<std::string> tuning;

  bool operator==(const CompileFlags&) const = default;
};

struct CompileCommand {
  std::string model;
  std::string output = "plan.bin";
  CompileFlags flags;

  absl::Status Run() const;
};

struct DumpCommand {
  std::string model;
  CompileFlags flags;
  std::string stage = "fused";
  std::string format = "text";
  int context = 0;  // 0 is the model's own length.
  std::optional<std::string> kernel;

  absl::Status Run() const;
};

struct TuneCommand {
  std::string model;
  std::string output = "tuning.json";
  CompileFlags flags;  // Only the target and the weights.
  int device = 0;
  int context = 0;
  int repetitions = 7;

  absl::Status Run() const;
};

struct VerifyCommand {
  std::string plan;
  int device = 0;
  int threads = 0;

  absl::Status Run() const;
};

struct TokenizeCommand {
  std::string model;
  PromptSource text;
  bool no_bos = false;
  bool no_parse_special = false;

  absl::Status Run() const;
};

}  // namespace llmc
