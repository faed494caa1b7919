// How a task becomes launches: each kind has a function that adds them to a Lowering.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"
#include "codegen/ops/gpu_backend.h"
#include "runtime/plan/step.h"

namespace llmc::simt {

inline constexpr int kBlockThreads = 256;

// The steps that a launch serves: its least and most rows, and what else must hold.
struct StepRange {
  int min = 1;
  int max = kMaxStepTokens;
  Condition conditions = Condition::NONE;
};

struct KernelSpec {
  std::string name;
  StepRange range;
  int blocks = 1;
  int rows_per_block = 1;
  int threads = kBlockThreads;
  std::optional<MatrixUnit> unit;  // The one that it needs.
  // Builds the kernel knowing nothing of its blocks and rows, so that other launches can share it.
  bool any_grid = false;
};

// The rows of a block. It runs only if its first row exists, but later ones may not.
struct Rows {
  Int first;
  Int count;  // In the whole step.

  // The row itself if it exists, and otherwise one that is safe to read.
  Int Clamp(Int row) const { return Min(row, count - 1); }
};

class Lowering {
 public:
  virtual ~Lowering() = default;

  virtual const GpuCapabilities& capabilities() const = 0;

  // Names the task by what its speed depends on. It comes before the first Choose.
  virtual void NameTask(std::string name) = 0;
  // Returns the value of a knob that affects those steps: the first one, unless a tuning has
  // another.
  virtual int Choose(const std::string& knob, StepRange range, std::vector<int> values) = 0;

  // Returns a new operand, for the task's launches to pass data through.
  virtual int AddScratch(std::string name, uint64_t fixed_bytes, uint64_t bytes_per_row) = 0;
  // Calls `body` once for each subgroup width, to record the kernel.
  virtual void AddKernel(const KernelSpec& spec, absl::FunctionRef<void(Rows)> body) = 0;
  // The operands are in the order that a GemmCall takes them.
  virtual void AddGemm(StepRange range, const GemmCall& call, const std::vector<int>& operands) = 0;
};

// Whether to use a matrix unit for those steps.
inline bool ChooseMatrices(const MatrixUnit& unit, StepRange range, Lowering& lowering) {
  return lowering.Choose("matrices", range,
                         unit.emulated ? std::vector{0, 1} : std::vector{1, 0}) == 1;
}

void Lower(const MatmulTask& task, Lowering& lowering);
void Lower(const NormTask& task, Lowering& lowering);
void Lower(const MapTask& task, Lowering& lowering);
void Lower(const LookupTask& task, Lowering& lowering);
void Lower(const SelectRowsTask& task, Lowering& lowering);
void Lower(const RotationTask& task, Lowering& lowering);
void Lower(const AttentionTask& task, Lowering& lowering);
void Lower(const ScoresTask& task, Lowering& lowering);
void Lower(const SoftmaxTask& task, Lowering& lowering);
void Lower(const MixTask& task, Lowering& lowering);
void Lower(const SampleTask& task, Lowering& lowering);

}  // namespace llmc::simt
