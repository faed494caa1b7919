// The tasks that make one pass along each row.

#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/expression.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/prologue.h"
#include "codegen/ops/step_reader.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

// Adds a kernel in which each thread has `count` columns of a row.
void AddCellKernel(const char* name, int width, int count, Lowering& lowering,
                   absl::FunctionRef<void(const Cells&)> body) {
  lowering.AddKernel(
      {.name = name, .blocks = CeilDiv(width, kBlockThreads * count)}, [&](Rows rows) {
        const Int index = Block() * kBlockThreads + Thread();
        const int indices = CeilDiv(width, count);
        If(index < indices,
           [&] { body({rows.first, index.Within(0, indices - 1) * count, count, width}); });
      });
}

}  // namespace

void Lower(const NormTask& task, Lowering& lowering) {
  lowering.AddKernel({.name = "norm"}, [&](Rows rows) {
    PrologueRow(*task.prologue, rows.first)
        .ForEachOctet(task.prologue->width, true, [&](const Cells& cells, const Floats& values) {
          cells.Store(task.output, values);
        });
  });
}

void Lower(const MapTask& task, Lowering& lowering) {
  const auto evaluate = [&](const Cells& cells) { Evaluate(task.expression, cells, true); };
  if (!task.per_context) return AddCellKernel("map", task.width, kVectorLanes, lowering, evaluate);
  lowering.AddKernel({.name = "map_scores", .blocks = task.width},
                     [&](Rows rows) { ForEachScore(task.width, rows.first, evaluate); });
}

void Lower(const LookupTask& task, Lowering& lowering) {
  const Matrix& matrix = *task.matrix;
  const int count = PieceColumns(matrix.form.coded());
  AddCellKernel("lookup", matrix.columns, count, lowering, [&](const Cells& cells) {
    const Int index = IndexOf(task.index, cells.row);
    const Int piece = cells.column / count;
    const WeightRow row(matrix, index / kPanelRows, index % kPanelRows, piece % kQuarters);
    const Int stretch = piece / kQuarters;
    cells.Store(task.output, Decode(matrix.form, row.Unpack(row.Fetch(stretch), stretch)));
  });
}

void Lower(const SelectRowsTask& task, Lowering& lowering) {
  AddCellKernel("select_rows", task.width, kVectorLanes, lowering, [&](const Cells& cells) {
    Cells source = cells;
    source.row = IndexOf(task.index, cells.row);
    cells.Store(task.output, source.Load(task.input));
  });
}

}  // namespace llmc::simt
