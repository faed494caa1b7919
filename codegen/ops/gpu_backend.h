// The back end of every GPU target. It lowers tasks to launches of kernels in the kernel IR, and
// leaves to the target only what differs: its capabilities, and turning that IR into binaries.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "codegen/backend.h"
#include "codegen/kernel/ir.h"
#include "codegen/kernel/matrix_unit.h"
#include "codegen/tuning.h"

namespace llmc {

// The devices of a target that multiply matrices alike, and the condition that holds on them.
struct MatrixPath {
  Condition condition = Condition::NONE;
  std::optional<simt::MatrixUnit> unit;
};

struct GpuCapabilities {
  // A kernel that needs no matrix unit is built once for each of these: 8, 16, 32 or 64.
  std::vector<int> subgroup_widths;
  // What one block may use, at least 32 KiB.
  int shared_bytes = 0;
  // Every device takes exactly one.
  std::vector<MatrixPath> matrix_paths;
  // Whether the runtime performs a GemmCall.
  bool has_gemm = false;
  // Whether a launch may start before the one before it has ended, up to its dependency wait.
  bool overlaps_launches = false;

  bool has_fragments() const {
    return std::ranges::all_of(
        matrix_paths, [](const MatrixPath& path) { return path.unit && path.unit->fragments; });
  }
};

// One kernel, for each of its subgroup widths in order. Name, threads and parameters are the same
// in all of them.
using KernelVariants = std::vector<simt::Function>;

class GpuTarget {
 public:
  virtual ~GpuTarget() = default;

  virtual GpuCapabilities capabilities() const = 0;

  // Called once. Makes plan.kernels[i] from kernels[i], and notes in the plan what they require.
  virtual absl::Status Compile(absl::Span<const KernelVariants> kernels, Plan& plan) = 0;
};

std::unique_ptr<Backend> MakeGpuBackend(std::unique_ptr<GpuTarget> target, const Tuning& tuning);

}  // namespace llmc
