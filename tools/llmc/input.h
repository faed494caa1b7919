// What MODEL and the compile flags stand for.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "compiler/compile.h"
#include "tools/llmc/commands.h"

namespace llmc {

// By its first bytes, so that a damaged plan is reported as one.
bool IsPlan(const std::string& path);

// Imports a model file, a folder or a plan, and lowers it as the flags say.
absl::StatusOr<Compilation> LowerInput(const std::string& path, const CompileFlags& flags);

}  // namespace llmc
