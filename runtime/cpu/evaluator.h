// Interprets a task's expressions, one instruction at a time over many values.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "runtime/cpu/invocation.h"

namespace llmc::cpu {

// Where several threads evaluate the same row, only one may store it.
enum class Stores : uint8_t { kMade, kSkipped };

class Evaluator {
 public:
  Evaluator(const Expression& expression, int64_t width, const Invocation& invocation, int thread,
            Stores stores = Stores::kMade);

  // Evaluates a tile of at most kRegisterFloats columns, for its stores.
  void EvaluateTile(const Tile& tile, absl::Span<const TileInput> products);
  // Evaluates a whole row for its stores, and for the values of instruction `result` if there is an
  // `out` to write them to.
  void EvaluateRow(int row, int result = 0, float* out = nullptr);

 private:
  // The tile fits in a register. `products` are for a tile that starts `product_row` rows earlier.
  void Evaluate(const Tile& tile, absl::Span<const TileInput> products, int product_row);
  TileInput Execute(const Instruction& instruction, const Tile& tile, TileOutput out) const;
  void MaskFuture(const Tile& tile, TileInput scores, TileOutput out) const;

  const Expression& expression_;
  int64_t width_;
  const Invocation& invocation_;
  Workspace& workspace_;
  Stores stores_;
  const ElementwiseKernels& kernels_ = GetElementwiseKernels();
};

// Returns a prologue's row, padded with zeros to a multiple of 32. It lasts until the thread's
// next.
const float* EvaluatePrologue(const Prologue& prologue, int row, const Invocation& invocation,
                              int thread, Stores stores = Stores::kMade);

}  // namespace llmc::cpu
