// Consecutive threads that work on one thing together. A team's size is the kernel's choice and
// hides the subgroup width: teams within a subgroup shuffle, and larger ones add shared memory.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"

namespace llmc::simt {

// No target has narrower subgroups.
inline constexpr int kMinSubgroupWidth = 8;

class Team {
 public:
  // The size is a power of two that divides the block's threads.
  explicit Team(int size) : size_(size) {}
  static Team WholeBlock();

  int size() const { return size_; }
  Int lane() const;
  Int index() const;  // Among the teams of the block.

  // Shares out the items from 0 to count - 1. Every lane makes the same number of calls, so the
  // last ones may be for items past the end.
  void ForEach(Int count, int max_unroll, absl::FunctionRef<void(Int)> body) const;

  // The items that ForEach gives each lane in one round of its loop.
  int Unroll(Int count, int max_unroll) const;

  // Reductions give every lane the result. All threads of the block must reach them.
  Floats Sum(Floats values) const;
  Floats Max(Floats values) const;
  Float Sum(Float value) const { return Sum(Floats{value})[0]; }
  Float Max(Float value) const { return Max(Floats{value})[0]; }
  // Gives each lane only the sums of rows[lane % rows.size()], which takes far fewer shuffles. The
  // number of rows is a power of two, at most the team's size and kMinSubgroupWidth.
  Floats SumAndScatter(std::vector<Floats> rows) const;

 private:
  using Combine = Float (*)(Float, Float);

  // Combines the lanes that are a multiple of `stride` apart.
  Floats Reduce(Floats values, Combine combine, int stride) const;

  int size_;
};

}  // namespace llmc::simt
