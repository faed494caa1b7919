// Brings bf16 weights into f16's range, for tiles that multiply only f16. Each row is divided by
// the largest power of two that it has held so far, and its sums follow whenever that rises.
#pragma once

#include <vector>

#include "codegen/kernel/memory.h"

namespace llmc::simt {

class RunningScale {
 public:
  // Turns this thread's quarter of more of the row into f16. Returns what the row's sums so far
  // must be multiplied by. All threads of the block must reach it.
  Float Narrow(std::vector<Ints>& octets);
  // What the finished sums must be multiplied by.
  Float Undo() const;

 private:
  Local largest_{0x1p-100F};
};

}  // namespace llmc::simt
