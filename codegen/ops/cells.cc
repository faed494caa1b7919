#include "codegen/ops/cells.h"

#include <algorithm>
#include <numeric>

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {

int Cells::VectorLanes() const {
  const int lanes = std::min(count, kVectorLanes);
  return width.is_constant() ? std::gcd(lanes, width.addend()) : lanes;
}

Floats Cells::Load(int operand, Access access) const {
  const Global<Float> source(operand, access);
  const int lanes = VectorLanes();
  Floats values;
  for (int i = 0; i < count; i += lanes) {
    const Floats vector = source.Load(row * width + Min(column + i, width - lanes), lanes);
    values.insert(values.end(), vector.begin(), vector.end());
  }
  return values;
}

Floats Cells::LoadVector(int operand) const {
  return Cells{0, column, count, width}.Load(operand, Access::kWeights);
}

void Cells::Store(int operand, const Floats& values) const {
  const int lanes = VectorLanes();
  // Columns that can only be all inside the row or all outside it share a guard.
  const int together = width.is_constant() ? std::gcd(count, width.addend()) : count;
  for (int first = 0; first < count; first += together) {
    If(column + first < width, [&] {
      for (int i = first; i < first + together; i += lanes) {
        Global<Float>(operand).Store(row * width + column + i,
                                     absl::MakeSpan(values).subspan(i, lanes));
      }
    });
  }
}

Floats Cells::Mask(Floats values) const {
  const int lanes = VectorLanes();
  for (int i = 0; i < count; ++i) {
    values[i] = Select(column + i / lanes * lanes < width, values[i], 0);
  }
  return values;
}

void ForEachScore(int heads, Int row, absl::FunctionRef<void(const Cells&)> body) {
  const Int context = Context();
  For(Thread() * kVectorLanes, context, Team::WholeBlock().size() * kVectorLanes,
      [&](Int position) {
        body({row, Block() * context + position, kVectorLanes, context * heads});
      });
}

}  // namespace llmc::simt
