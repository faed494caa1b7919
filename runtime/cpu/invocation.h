// What a task is run with.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "hwy/aligned_allocator.h"
#include "runtime/cpu/kernels/elementwise.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/plan/step.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

// One thread's own memory, which is sized at load for the plan's tasks.
struct Workspace {
  // Expressions are evaluated for at most this many values at a time.
  static constexpr int kRegisterFloats = 1024;

  void Reserve(const Task& task);

  hwy::AlignedVector<float> row;        // A prologue's result.
  hwy::AlignedVector<float> panel;      // Weights of a form that has no kernels.
  hwy::AlignedVector<float> registers;  // kRegisterFloats for each instruction.
  std::vector<TileInput> results;       // One for each instruction.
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
};

}  // namespace llmc::cpu
