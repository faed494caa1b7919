#include "codegen/kernel/team.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "codegen/kernel/builder.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"

namespace llmc::simt {
namespace {

Float ShuffleXor(Float value, int mask) {
  return Float::Of(Builder::Current().Compute(
      {Scalar::kFloat}, {.op = Op::kShuffleXor, .operands = {value.id()}, .immediate = mask}));
}

}  // namespace

Team Team::WholeBlock() { return Team(Builder::Current().geometry().threads); }
Team Team::Subgroup() { return Team(Builder::Current().geometry().subgroup_width); }

Int Team::lane() const { return Thread() % size_; }
Int Team::index() const { return Thread() / size_; }

void Team::ForEachRound(Int count, int max_unroll,
                        absl::FunctionRef<void(const Ints&)> body) const {
  // The least unrolling that needs no more rounds than the most would, so that little overshoots.
  const int64_t calls = CeilDiv(count.high(), size_);
  const int unroll = static_cast<int>(CeilDiv(calls, CeilDiv(calls, max_unroll)));
  For(0, count, size_ * unroll, [&](Int first) {
    Ints items(unroll);
    for (int i = 0; i < unroll; ++i) items[i] = first + lane() + i * size_;
    body(items);
  });
}

Floats Team::Sum(Floats values, int stride) const {
  return Reduce(std::move(values), operator+, stride);
}
Floats Team::Max(Floats values, int stride) const {
  return Reduce(std::move(values), simt::Max, stride);
}

Floats Team::SumAndScatter(std::vector<Floats> rows) const {
  const int stride = static_cast<int>(rows.size());
  // In each round, two lanes trade the halves of their rows that the other one keeps.
  for (int half = stride / 2; half > 0; half /= 2) {
    const Bool keeps_lower = (Thread() & half) == 0;
    for (int row = 0; row < half; ++row) {
      for (size_t i = 0; i < rows[row].size(); ++i) {
        const Float lower = rows[row][i];
        const Float upper = rows[row + half][i];
        const Float received = ShuffleXor(Select(keeps_lower, upper, lower), half);
        rows[row][i] = Select(keeps_lower, lower, upper) + received;
      }
    }
  }
  return Reduce(rows[0], operator+, stride);
}

Floats Team::Reduce(Floats values, Combine combine, int stride) const {
  const Geometry& geometry = Builder::Current().geometry();
  const int width = geometry.subgroup_width;
  for (int mask = stride; mask < std::min(size_, width); mask *= 2) {
    for (Float& value : values) value = combine(value, ShuffleXor(value, mask));
  }
  if (size_ <= width) return values;

  const int count = static_cast<int>(values.size());
  const Shared<Float> partials(geometry.threads / width * stride * count, 1);
  const auto slot = [&](Int subgroup, int i) {
    return (subgroup * count + i) * stride + Thread() % stride;
  };
  If(Thread() % width < stride, [&] {
    for (int i = 0; i < count; ++i) partials.Store(slot(Thread() / width, i), {values[i]});
  });
  Barrier();
  const int subgroups = size_ / width;
  for (int i = 0; i < count; ++i) {
    for (int subgroup = 0; subgroup < subgroups; ++subgroup) {
      const Float partial = partials.Load(slot(index() * subgroups + subgroup, i))[0];
      values[i] = subgroup == 0 ? partial : combine(values[i], partial);
    }
  }
  Barrier();  // In a loop, the next round overwrites the partials.
  return values;
}

}  // namespace llmc::simt
