#include "codegen/kernel/block_copy.h"

#include "codegen/kernel/control.h"
#include "codegen/kernel/team.h"

namespace llmc::simt {

BlockCopy::BlockCopy(int operand, const Shared<Int>& destination, int count, bool asynchronous)
    : source_(operand), destination_(destination), asynchronous_(asynchronous) {
  for (int first = 0; first < count; first += Team::WholeBlock().size()) {
    own_vectors_.push_back(Thread() + first);
  }
}

void BlockCopy::Start(absl::FunctionRef<Int(Int)> source, absl::FunctionRef<Int(Int)> element) {
  Ints words;
  for (const Int vector : own_vectors_) {
    if (asynchronous_) {
      Statement copy = source_.At(Op::kCopyToShared, source(vector));
      copy.operands.push_back(element(vector).id());
      copy.destination = destination_.variable();
      Builder::Current().Append(copy);
    } else {
      for (const Int word : source_.Load(source(vector), kVectorLanes)) words.push_back(word);
    }
  }
  words_.Hold(words);
}

void BlockCopy::Finish(absl::FunctionRef<Int(Int)> element) const {
  if (asynchronous_) return Builder::Current().Append({.op = Op::kAwaitCopies});
  const Ints words = words_.Take();
  for (size_t i = 0; i < own_vectors_.size(); ++i) {
    destination_.Store(element(own_vectors_[i]),
                       absl::MakeSpan(words).subspan(i * kVectorLanes, kVectorLanes));
  }
}

}  // namespace llmc::simt
