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
  static Team Subgroup();

  int size() const { return size_; }
  Int lane() const;
  Int index() const;  // Among the teams of the block.

  // Shares out the items from 0 to count - 1, in rounds of at most `max_unroll` for each lane. All
  // lanes get as many, so the last ones may lie past the end.
  void ForEachRound(Int count, int max_unroll, absl::FunctionRef<void(const Ints&)> body) const;

  // Reductions give every lane the result, over the lanes that are a multiple of `stride` apart: a
  // power of two, at most the subgroup width. All threads of the block must reach them.
  Floats Sum(Floats values, int stride = 1) const;
  Floats Max(Floats values, int stride = 1) const;
  Float Sum(Float value) const { return Sum(Floats{value})[0]; }
  Float Max(Float value) const { return Max(Floats{value})[0]; }
  // Gives each lane only the sums of rows[lane % rows.size()], which takes far fewer shuffles. The
  // number of rows is a power of two, at most the team's size and kMinSubgroupWidth.
  Floats SumAndScatter(std::vector<Floats> rows) const;

 private:
  using Combine = Float (*)(Float, Float);

  Floats Reduce(Floats values, Combine combine, int stride) const;

  int size_;
};

}  // namespace llmc::simt
