#include "codegen/ops/prologue.h"

#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/expression.h"

namespace llmc::simt {
PrologueRow::PrologueRow(const Prologue& prologue, Int row) : prologue_(prologue), row_(row) {
  if (prologue.norm == Norm::kNone) return;
  if (prologue.norm == Norm::kLayer) mean_ = MeanOf([](Float x) { return x; });
  const Float variance = MeanOf([&](Float x) { return (x - mean_) * (x - mean_); });
  inverse_deviation_ = Rsqrt(variance + prologue.epsilon);
}

void PrologueRow::ForEachOctet(int columns, Bool store,
                               absl::FunctionRef<void(const Cells&, const Floats&)> body) const {
  ForEachInput(columns, store, [&](const Cells& cells, Floats values) {
    if (prologue_.norm != Norm::kNone) {
      const Floats gain = cells.LoadVector(prologue_.gain);
      const Floats bias =
          prologue_.norm == Norm::kLayer ? cells.LoadVector(prologue_.bias) : Floats(kOctet);
      for (int i = 0; i < kOctet; ++i) {
        values[i] = (values[i] - mean_) * inverse_deviation_ * gain[i] + bias[i];
      }
    }
    body(cells, cells.Mask(values));
  });
}

void PrologueRow::ForEachInput(int columns, Bool store,
                               absl::FunctionRef<void(const Cells&, Floats)> body) const {
  // A round's loads all go first. With a norm, an octet has more of them, in more registers.
  const int unroll = prologue_.norm == Norm::kNone ? 4 : 2;
  Team::WholeBlock().ForEachRound(CeilDiv(columns, kOctet), unroll, [&](const Ints& octets) {
    std::vector<std::pair<Cells, Floats>> inputs;
    for (const Int octet : octets) {
      const Cells cells{row_, octet * kOctet, kOctet, prologue_.width};
      inputs.emplace_back(cells, Evaluate(prologue_.expression, cells, store)[prologue_.result]);
    }
    for (const auto& [cells, values] : inputs) body(cells, values);
  });
}

Float PrologueRow::MeanOf(absl::FunctionRef<Float(Float)> term) const {
  Local total;
  ForEachInput(prologue_.width, false, [&](const Cells& cells, Floats values) {
    for (Float& value : values) value = term(value);
    Float sum = total;
    for (const Float value : cells.Mask(values)) sum = sum + value;
    total = sum;
  });
  return Team::WholeBlock().Sum(total) * (1.0F / prologue_.width);
}

}  // namespace llmc::simt
