#include "codegen/kernel/control.h"

#include "codegen/kernel/builder.h"

namespace llmc::simt {
namespace {

Int Coordinate(Op op, int axis, int count) {
  return Int::Of(Builder::Current().Compute({}, {.op = op, .immediate = axis}))
      .Within(0, count - 1);
}

}  // namespace

Int Thread() { return Coordinate(Op::kThread, 0, Builder::Current().geometry().threads); }
Int Block() { return Coordinate(Op::kBlock, 0, Builder::Current().geometry().blocks); }
Int RowBlock() { return Coordinate(Op::kBlock, 1, Builder::Current().geometry().row_blocks); }
Int BlockCount() { return Int::Of(Builder::Current().Compute({}, {.op = Op::kBlockCount})); }

void If(Bool condition, absl::FunctionRef<void()> body) {
  if (!condition.constant()) {
    Builder::Current().Nest({.op = Op::kIf, .operands = {condition.id()}}, body);
  } else if (*condition.constant()) {
    body();
  }
}

void For(Int begin, Int end, int step, absl::FunctionRef<void(Int)> body) {
  if (end.high() <= begin.low() + step) return If(begin < end, [&] { body(begin); });
  int64_t last = end.high() - 1;
  if (begin.is_constant()) last -= (last - begin.low()) % step;

  Builder& builder = Builder::Current();
  const ValueId counter = builder.NewValue({});
  builder.Nest(
      {.op = Op::kFor, .result = counter, .operands = {begin.id(), end.id(), Int(step).id()}},
      [&] { body(Int::Of(counter).Within(begin.low(), last)); });
}

void Repeat(int count, int max_unroll, absl::FunctionRef<void(Int)> body) {
  const int unroll = LargestDivisor(count, max_unroll);
  For(0, count, unroll, [&](Int first) {
    for (int i = 0; i < unroll; ++i) body(first + i);
  });
}

void Barrier() { Builder::Current().Append({.op = Op::kBarrier}); }

}  // namespace llmc::simt
