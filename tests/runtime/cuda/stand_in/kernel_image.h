// A driver is shown only binaries, so the stand-in learns the rest from the plan files that the
// process has mapped: a kernel's source, and how far each of its arguments extends.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "runtime/plan/plan.h"
#include "tests/runtime/cuda/stand_in/device_memory.h"

namespace llmc::stand_in {

struct KernelImage {
  // A buffer that some launch of the kernel passes.
  struct Use {
    int parameter;
    Space space;
    bool written;
    bool early;
    BufferSize size;
  };

  // What each argument may reach in the current step. That is its own buffer, and of an arena
  // buffer only the step's rows, rounded up to their bucket.
  std::vector<Window> WindowsOf(absl::Span<const CUdeviceptr> arguments) const;

  std::string name;
  std::string source;
  int threads = 0;
  bool is_ptx = false;
  int architecture = 0;
  std::vector<Use> uses;
};

std::optional<KernelImage> IdentifyImage(const void* image);

}  // namespace llmc::stand_in
