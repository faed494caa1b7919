// The JSON that `llmc tune` writes and --tuning reads. docs/commands.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "codegen/tuning.h"
#include "runtime/plan/plan.h"

namespace llmc {

struct TuningFile {
  // The key of the format's version, which tells these files from other JSON.
  static constexpr std::string_view kMark = "llmc_tuning";

  static absl::StatusOr<TuningFile> Parse(std::string_view text);
  static absl::StatusOr<TuningFile> Read(const std::string& path);
  // From sm_90.json: the default for that architecture.
  static absl::StatusOr<TuningFile> BuiltInForSm90();

  std::string Text() const;

  // Refuses what a plan that was compiled with this tuning had to ignore, except for tasks that it
  // lacks. Returns the number of the plan's tasks that the tuning names.
  absl::StatusOr<int> Match(const Plan& plan) const;

  std::string target;  // As TargetName spells it.
  std::string device;  // For the reader alone.
  Tuning tuning;
};

// The tasks that have choices.
int CountTunableTasks(const Plan& plan);

}  // namespace llmc
