#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "tests/runtime/cuda/stand_in/host_prelude.h"

namespace llmc::stand_in {

// Compiles a kernel's CUDA source with the build's compiler, unless the cache already holds it.
absl::StatusOr<Entry> CompileForHost(const std::string& name, const std::string& source);

// Where the stand-in's libraries are.
std::filesystem::path StandInDirectory();

}  // namespace llmc::stand_in
