// From a cubin to host code. A driver is shown only binaries, so the stand-in looks for their
// source in the plan files that the process has mapped.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "tests/runtime/cuda/stand_in/host_prelude.h"

namespace llmc::stand_in {

struct KernelImage {
  std::string name;
  std::string source;
  int threads = 0;
  bool is_ptx = false;
  int architecture = 0;
};

std::optional<KernelImage> IdentifyImage(const void* image);

// Compiles the source with the build's compiler, unless the cache already holds it.
absl::StatusOr<Entry> CompileForHost(const KernelImage& kernel);

// Where the stand-in's libraries are.
std::filesystem::path StandInDirectory();

}  // namespace llmc::stand_in
