// What MODEL and the compile flags stand for.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "compiler/compile.h"
#include "tools/llmc/commands.h"

namespace llmc {

// By its first bytes, so that a damaged plan is reported as one.
bool IsPlan(const std::string& path);

// A model file, a folder or a plan.
absl::StatusOr<Model> ImportInput(const std::string& path);

// What the flags ask for that input, apart from a tuning.
absl::StatusOr<CompileOptions> OptionsFor(const std::string& path, const CompileFlags& flags);

// Imports the input, and lowers it as the flags say.
absl::StatusOr<Compilation> LowerInput(const std::string& path, const CompileFlags& flags);

}  // namespace llmc
