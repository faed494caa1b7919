#include "absl/algorithm/container.h"
#include "runtime/cpu/evaluator.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/matmul_grid.h"
#include "runtime/cpu/row_decoder.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"
#include "runtime/finite.h"

namespace llmc::cpu {
namespace {

// Returns a panel of a coded matrix as a panel of f32.
const uint8_t* DecodePanel(const Matrix& matrix, const uint8_t* packed, int panel,
                           Workspace& workspace) {
  for (int lane = 0; lane < kPanelRows; ++lane) {
    DecodePackedRow(matrix, packed, panel * kPanelRows + lane, workspace.row.data());
    for (int k = 0; k < matrix.columns; ++k) {
      workspace.panel[k * kPanelRows + lane] = workspace.row[k];
    }
  }
  return reinterpret_cast<const uint8_t*>(workspace.panel.data());
}

// Runs the prologue for every row, and then the products and their epilogues.
class Matmul {
 public:
  Matmul(const MatmulTask& task, const Invocation& invocation)
      : task_(task),
        invocation_(invocation),
        forms_(FormsOf(task)),
        grid_(task, invocation.rows, invocation.pool.threads()) {}

  void Run() const {
    invocation_.pool.ParallelFor(invocation_.rows,
                                 [&](int row, int thread) { RunPrologue(row, thread); });
    invocation_.pool.ParallelFor(grid_.items(), [&](int item, int thread) {
      grid_.ForEachTile(
          item, [&](const Segment& segment, const Tile& tile) { RunTile(segment, tile, thread); });
    });
  }

 private:
  Activations ActivationsFor(const WeightForm& form) const {
    const auto from_end = forms_.end() - absl::c_find(forms_, form);
    return {*(invocation_.operands.end() - from_end), invocation_.rows, task_.prologue->width};
  }

  void RunPrologue(int row, int thread) const {
    const float* values = EvaluatePrologue(*task_.prologue, row, invocation_, thread);
    if (!AllFinite(absl::MakeSpan(values, task_.prologue->width))) {
      invocation_.workspaces[thread].met_overflow = true;
    }
    for (const WeightForm& form : forms_) {
      MatmulKernelsFor(form).store_row(values, row, ActivationsFor(form));
    }
  }

  void RunTile(const Segment& segment, const Tile& tile, int thread) const {
    alignas(64) float products[kMaxSegmentMatrices][MatmulGrid::kMaxTileValues];
    const int stride = RoundUp(tile.columns, kPanelRows);
    TileInput inputs[kMaxSegmentMatrices];
    for (size_t i = 0; i < segment.matrices.size(); ++i) {
      Multiply(segment.matrices[i], tile, thread, {products[i], stride});
      inputs[i] = {products[i], stride};
    }
    Evaluator(segment.epilogue, segment.matrices[0].rows, invocation_, thread)
        .EvaluateTile(tile, inputs);
  }

  void Multiply(const Matrix& matrix, const Tile& tile, int thread, Rows<float> products) const {
    const WeightForm form = KernelFormOf(matrix.form);
    const Activations activations = ActivationsFor(form);
    const MatmulKernels& kernels = MatmulKernelsFor(form);
    const auto* packed = invocation_.Operand<uint8_t>(matrix.operand);
    const int first_panel = static_cast<int>(tile.first_column / kPanelRows);
    const int panels = CeilDiv(tile.columns, kPanelRows);
    if (form == matrix.form) {
      const uint8_t* weights = packed + first_panel * PanelBytes(matrix);
      return kernels.multiply({weights, panels, tile.first_row, tile.rows}, activations, products);
    }
    for (int i = 0; i < panels; ++i) {
      const uint8_t* panel =
          DecodePanel(matrix, packed, first_panel + i, invocation_.workspaces[thread]);
      kernels.multiply({panel, 1, tile.first_row, tile.rows}, activations,
                       {products.data + i * kPanelRows, products.stride});
    }
  }

  const MatmulTask& task_;
  const Invocation& invocation_;
  FormList forms_;
  MatmulGrid grid_;
};

}  // namespace

void RunMatmul(const MatmulTask& task, const Invocation& invocation) {
  Matmul(task, invocation).Run();
}

}  // namespace llmc::cpu
