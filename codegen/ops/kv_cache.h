// The order of a GPU's KV pages: head after head, and in each, position after position, in f16.
#pragma once

#include "codegen/kernel/values.h"
#include "codegen/ops/cells.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

class KvCache {
 public:
  KvCache(int operand, const Heads& shape) : operand_(operand), shape_(shape) {}

  // Where one octet of a head starts, at a position that lies in `page`.
  Int WordIndex(Int page, Int position, Int head, Int octet) const;
  Floats Load(Int page, Int position, Int head, Int octet) const;
  // Writes from 2 to 8 columns of a token's row, counted across all heads, to the token's slot.
  void Store(const Cells& cells, const Floats& values) const;

 private:
  int operand_;
  Heads shape_;
};

}  // namespace llmc::simt
