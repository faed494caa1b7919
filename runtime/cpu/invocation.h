// What a task is run with.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "hwy/aligned_allocator.h"
#include "runtime/cpu/cache_line.h"
#include "runtime/cpu/kernels/elementwise.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/plan/step.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

// One thread's own memory, which is sized at load for the plan's tasks.
struct alignas(kIsolated) Workspace {
  // Expressions are evaluated for at most this many values at a time.
  static constexpr int kRegisterFloats = 1024;

  void Reserve(const Task& task);

  hwy::AlignedVector<float> row;        // A prologue's result.
  hwy::AlignedVector<float> panel;      // Weights of a form that has no kernels.
  hwy::AlignedVector<uint8_t> slabs;    // A single token's row, in each form of a matmul.
  hwy::AlignedVector<float> registers;  // kRegisterFloats for each instruction.
  std::vector<TileInput> results;       // One for each instruction.
  uint64_t slabs_stamp = 0;             // Of the invocation that filled them.
  // Rounding to int8 would hide an infinity or a NaN, so a matmul notes that it met one.
  bool met_overflow = false;
};

struct Invocation {
  template <class T>
  T* Operand(int index) const {
    return static_cast<T*>(operands[index]);
  }

  const Step& step;
  int rows;
  absl::Span<void* const> operands;
  ThreadPool& pool;
  absl::Span<Workspace> workspaces;  // One for each thread.
  // For each thread, the weights that it will probably read first after this task, if known.
  absl::Span<const absl::Span<const uint8_t>> next_weights;
  uint64_t stamp;  // No earlier invocation had it, and it is not 0.
};

}  // namespace llmc::cpu
