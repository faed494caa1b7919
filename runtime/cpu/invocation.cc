#include "runtime/cpu/invocation.h"

#include <algorithm>

#include "runtime/cpu/scratch.h"
#include "weights/layout.h"

namespace llmc::cpu {

void Workspace::Reserve(const Task& task) {
  const auto reserve_expression = [&](const Expression& expression) {
    results.resize(std::max(results.size(), expression.size()));
    registers.resize(results.size() * kRegisterFloats + kTilePadding);
  };
  const auto reserve_prologue = [&](const Prologue& prologue) {
    row.resize(std::max<size_t>(row.size(), RoundUp(prologue.width, kStrideColumns)));
    reserve_expression(prologue.expression);
  };
  if (const MatmulTask* matmul = task.AsMatmulTask()) {
    reserve_prologue(*matmul->prologue);
    size_t slab_bytes = 0;
    for (const WeightForm& form : FormsOf(*matmul)) {
      slab_bytes += SlabRowBytes(form, matmul->prologue->width);
    }
    slabs.resize(std::max(slabs.size(), slab_bytes));
    for (const Segment& segment : matmul->segments) {
      reserve_expression(segment.epilogue);
      for (const Matrix& matrix : segment.matrices) {
        if (KernelFormOf(matrix.form) != matrix.form) panel.resize(row.size() * kPanelRows);
      }
    }
  }
  if (const NormTask* norm = task.AsNormTask()) reserve_prologue(*norm->prologue);
  if (const MapTask* map = task.AsMapTask()) reserve_expression(map->expression);
  if (const SoftmaxTask* softmax = task.AsSoftmaxTask()) reserve_expression(softmax->expression);
}

}  // namespace llmc::cpu
