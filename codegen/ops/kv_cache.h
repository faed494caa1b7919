// The order of a GPU's KV pages. Each holds one head after another, as f16 octets:
//
//   keys    [octet][position]    so that lanes which score a position each read side by side
//   values  [position][octet]    so that lanes which sum an octet each read side by side
#pragma once

#include "codegen/kernel/values.h"
#include "codegen/ops/cells.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

class KvCache {
 public:
  static KvCache Keys(int operand, const Heads& shape);
  static KvCache Values(int operand, const Heads& shape);

  // One octet of a head, at a position that lies in `page`.
  Floats Load(Int page, Int position, Int head, Int octet) const;
  // Writes from 2 to 8 columns of a token's row, counted across all heads, to the token's slot.
  void Store(const Cells& cells, const Floats& values) const;

 private:
  KvCache(int operand, const Heads& shape, int position_stride, int octet_stride);

  Int WordIndex(Int page, Int position, Int head, Int octet) const;

  int operand_;
  Heads shape_;
  int position_stride_;  // In octets, like the next.
  int octet_stride_;
};

}  // namespace llmc::simt
