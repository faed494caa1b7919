// NVIDIA's run-time compiler, loaded on demand.
#pragma once

#include <nvrtc.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/cuda/api.h"
#include "runtime/plan/plan.h"

// clang-format off
#define LLMC_NVRTC_FUNCTIONS(apply) \
  apply(nvrtcCompileProgram)        \
  apply(nvrtcCreateProgram)         \
  apply(nvrtcDestroyProgram)        \
  apply(nvrtcGetCUBIN)              \
  apply(nvrtcGetCUBINSize)          \
  apply(nvrtcGetNumSupportedArchs)  \
  apply(nvrtcGetPTX)                \
  apply(nvrtcGetPTXSize)            \
  apply(nvrtcGetProgramLog)         \
  apply(nvrtcGetProgramLogSize)     \
  apply(nvrtcGetSupportedArchs)
// clang-format on

namespace llmc {

struct CompiledKernel {
  Binary cubin;
  Binary ptx;
};

struct Nvrtc {
  static absl::StatusOr<Nvrtc> Load();

  // Compute capabilities, such as 90, in rising order.
  absl::StatusOr<std::vector<int>> Architectures() const;

  // Compiles one kernel after the prelude. Safe to call from several threads. `resident_blocks` is
  // how many blocks must fit in the registers of a multiprocessor; 0 leaves that to the assembler.
  absl::StatusOr<CompiledKernel> Compile(const std::string& source, int architecture,
                                         int resident_blocks = 0) const;

  LLMC_NVRTC_FUNCTIONS(LLMC_DECLARE_API_FUNCTION)
};

}  // namespace llmc
