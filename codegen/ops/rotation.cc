// Sines and cosines are computed here, since a GPU's own are accurate only near zero and angles
// reach the context's length.

#include <initializer_list>
#include <numbers>

#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/cells.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

constexpr int kThreads = 64;
// A phase has 2^32 units in a turn, so that integer overflow drops whole turns exactly.
constexpr double kUnitsPerRadian = 0x1p32 / (2 * std::numbers::pi);
constexpr int kQuadrantShift = 30;

Int PhaseOf(Float angle) {
  constexpr int kWholeUnits = static_cast<int>(kUnitsPerRadian);
  const Int radians = RoundToInt(angle);
  const Float rest = ToFloat(radians) * static_cast<float>(kUnitsPerRadian - kWholeUnits) +
                     (angle - ToFloat(radians)) * static_cast<float>(kUnitsPerRadian);
  return radians * kWholeUnits + RoundToInt(rest);
}

// 1 - x^2 / d0 * (1 - x^2 / d1 * (...)), with the divisors given from the inside out.
Float TaylorSeries(Float x, std::initializer_list<float> divisors) {
  Float sum = 1;
  for (const float divisor : divisors) sum = Fma(x * x * (-1 / divisor), sum, 1);
  return sum;
}

Floats CosineAndSine(Int phase) {
  const Int quadrant = (phase + (1 << (kQuadrantShift - 1))) >> kQuadrantShift;
  const Float x =
      ToFloat(phase - (quadrant << kQuadrantShift)) * static_cast<float>(1 / kUnitsPerRadian);
  const Float cosine = TaylorSeries(x, {7 * 8, 5 * 6, 3 * 4, 1 * 2});
  const Float sine = x * TaylorSeries(x, {8 * 9, 6 * 7, 4 * 5, 2 * 3});

  const Bool even = (quadrant & 1) == 0;
  const Float sign = Select(quadrant < 2, Float(1), Float(-1));
  return {Select(even, cosine, sine * -1) * sign, Select(even, sine, cosine) * sign};
}

}  // namespace

void Lower(const RotationTask& task, Lowering& lowering) {
  const KernelSpec spec{
      .name = "rotation", .blocks = CeilDiv(task.pairs, kThreads), .threads = kThreads};
  lowering.AddKernel(spec, [&](Rows rows) {
    const Int pair = Block() * kThreads + Thread();
    const Float frequency = Cells{0, pair, 1, task.pairs}.LoadVector(task.frequencies)[0];
    // The angle is the rounded product. Bounding it stops a compiler from fusing it with a sum.
    const Float angle = Min(ToFloat(PositionOf(rows.first)) * frequency, 0x1p30F);
    Cells{rows.first, pair * 2, 2, task.pairs * 2}.Store(task.output,
                                                         CosineAndSine(PhaseOf(angle)));
  });
}

}  // namespace llmc::simt
