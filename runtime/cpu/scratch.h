// What the CPU's tasks need beside their operands. The compiler appends these buffers to a launch's
// arguments, and their sizes suit every instruction set.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "runtime/cpu/forms.h"
#include "runtime/plan/task.h"

namespace llmc::cpu {

// The most matrices whose products meet in one epilogue.
inline constexpr int kMaxSegmentMatrices = 2;

// Refuses a task that the kernels do not implement.
absl::Status CheckTask(const Task& task);

// A matmul has a scratch buffer for each distinct kernel form among its matrices, in this order. It
// holds the prologue's rows as the slabs that this form multiplies.
using FormList = absl::InlinedVector<WeightForm, kForms.size()>;
FormList FormsOf(const MatmulTask& task);

// A step of few tokens has too few heads to keep the threads busy, so attention splits each head's
// positions into ranges. Its scratch buffer holds a partial result for each head and range.
inline constexpr int kMaxSplitTokens = 4;
inline constexpr int kMaxSplits = 8;

// A partial result is a head's unnormalized output and then its softmax state, in a cache line.
constexpr int PartialFloats(int head_size) { return head_size + 16; }

inline uint64_t AttentionScratchBytes(const Heads& shape) {
  return sizeof(float) * kMaxSplitTokens * shape.heads * kMaxSplits *
         PartialFloats(shape.head_size);
}

}  // namespace llmc::cpu
