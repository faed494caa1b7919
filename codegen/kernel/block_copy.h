// Copies vectors from global to shared memory while the block computes.
#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/kernel/memory.h"

namespace llmc::simt {

class BlockCopy {
 public:
  // The count is a multiple of the block's threads. Without asynchronous copies, the vectors wait
  // in registers.
  BlockCopy(int operand, const Shared<Int>& destination, int count, bool asynchronous);

  // `source` gives the word at which a vector starts, and `element` where it goes. No thread may
  // touch those elements until it has passed a barrier after Finish.
  void Start(absl::FunctionRef<Int(Int vector)> source, absl::FunctionRef<Int(Int vector)> element);
  void Finish(absl::FunctionRef<Int(Int vector)> element) const;

 private:
  Global<Int> source_;
  const Shared<Int>& destination_;
  Ints own_vectors_;
  bool asynchronous_;
  HeldWords words_;
};

}  // namespace llmc::simt
