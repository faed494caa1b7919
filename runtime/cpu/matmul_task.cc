#include "absl/algorithm/container.h"
#include "runtime/cpu/evaluator.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/reductions.h"
#include "runtime/cpu/matmul_grid.h"
#include "runtime/cpu/row_decoder.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"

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

const uint8_t* WeightsAt(const Matrix& matrix, int64_t row, absl::Span<void* const> operands) {
  return static_cast<const uint8_t*>(operands[matrix.operand]) +
         row / kPanelRows * PanelBytes(matrix);
}

// Runs the prologue for every row, and then the products and their epilogues.
class Matmul {
 public:
  Matmul(const MatmulTask& task, const Invocation& invocation)
      : task_(task),
        invocation_(invocation),
        grid_(task, invocation.rows, invocation.pool.threads()),
        forms_(FormsOf(task)) {}

  void Run() const {
    if (!repeats_prologue()) {
      invocation_.pool.ParallelFor(
          invocation_.rows, [&](int row, int thread) { RunPrologue(row, thread, Stores::kMade); });
    }
    invocation_.pool.ParallelFor(grid_.items(), *this);
  }

  void operator()(int item, int thread) const {
    uint64_t& stamp = invocation_.workspaces[thread].slabs_stamp;
    if (repeats_prologue() && (item == 0 || stamp != invocation_.stamp)) {
      RunPrologue(0, thread, item == 0 ? Stores::kMade : Stores::kSkipped);
      stamp = invocation_.stamp;
    }
    const uint8_t* next_task = nullptr;
    if (!invocation_.next_weights.empty()) {
      invocation_.pool.PrefetchWhenIdle(thread, invocation_.next_weights[thread]);
      if (invocation_.pool.IsPastItsShare(thread)) {
        next_task = invocation_.next_weights[thread].data();
      }
    }
    grid_.ForEachTile(item, [&](const Segment& segment, const Tile& tile) {
      RunTile(segment, tile, next_task, thread);
    });
  }

 private:
  // For one token, each thread finds the row sooner than it could be sent from another.
  bool repeats_prologue() const { return invocation_.rows == 1; }

  Activations ActivationsFor(const WeightForm& form, int thread) const {
    const int width = task_.prologue->width;
    const auto own = absl::c_find(forms_, form);
    if (!repeats_prologue()) {
      return {*(invocation_.operands.end() - (forms_.end() - own)), invocation_.rows, width};
    }
    uint8_t* slabs = invocation_.workspaces[thread].slabs.data();
    for (auto earlier = forms_.begin(); earlier != own; ++earlier)
      slabs += SlabRowBytes(*earlier, width);
    return {slabs, 1, width};
  }

  void RunPrologue(int row, int thread, Stores stores) const {
    const float* values = EvaluatePrologue(*task_.prologue, row, invocation_, thread, stores);
    if (!AllFinite(absl::MakeSpan(values, task_.prologue->width))) {
      invocation_.workspaces[thread].met_overflow = true;
    }
    for (const WeightForm& form : forms_) {
      MatmulKernelsFor(form).store_row(values, row, ActivationsFor(form, thread));
    }
  }

  // `next_task` is null unless this is the thread's last item.
  void RunTile(const Segment& segment, const Tile& tile, const uint8_t* next_task,
               int thread) const {
    // The spare panel also spreads the rows over all the sets of a cache.
    alignas(64) float products[kMaxSegmentMatrices]
                              [MatmulGrid::kMaxTileValues + kMaxStripTokens * kPanelRows];
    const int columns = RoundUp(tile.columns, kPanelRows);
    const int stride = columns + kPanelRows;
    const std::vector<Matrix>& matrices = segment.matrices;
    TileInput inputs[kMaxSegmentMatrices];
    for (size_t i = 0; i < matrices.size(); ++i) {
      const uint8_t* upcoming =
          i + 1 < matrices.size()
              ? WeightsAt(matrices[i + 1], tile.first_column, invocation_.operands)
          : next_task != nullptr
              ? next_task
              : WeightsAt(matrices[0], tile.first_column + columns, invocation_.operands);
      Multiply(matrices[i], tile, upcoming, thread, {products[i], stride});
      inputs[i] = {products[i], stride};
    }
    Evaluator(segment.epilogue, matrices[0].rows, invocation_, thread).EvaluateTile(tile, inputs);
  }

  void Multiply(const Matrix& matrix, const Tile& tile, const uint8_t* upcoming, int thread,
                Rows<float> products) const {
    const WeightForm form = KernelFormOf(matrix.form);
    const Activations activations = ActivationsFor(form, thread);
    const MatmulKernels& kernels = MatmulKernelsFor(form);
    const int panels = CeilDiv(tile.columns, kPanelRows);
    if (form == matrix.form) {
      const uint8_t* weights = WeightsAt(matrix, tile.first_column, invocation_.operands);
      return kernels.multiply({weights, panels, tile.first_row, tile.rows, upcoming}, activations,
                              products);
    }
    const auto* packed = invocation_.Operand<uint8_t>(matrix.operand);
    const int first_panel = static_cast<int>(tile.first_column / kPanelRows);
    for (int i = 0; i < panels; ++i) {
      const uint8_t* panel =
          DecodePanel(matrix, packed, first_panel + i, invocation_.workspaces[thread]);
      kernels.multiply({panel, 1, tile.first_row, tile.rows}, activations,
                       {products.data + i * kPanelRows, products.stride});
    }
  }

  const MatmulTask& task_;
  // A copy, so that a worker finds all that it needs in a few cache lines.
  const Invocation invocation_;
  const MatmulGrid grid_;
  const FormList forms_;
};

}  // namespace

std::vector<absl::Span<const uint8_t>> FirstWeightsOf(const MatmulTask& task,
                                                      absl::Span<void* const> operands,
                                                      const ThreadPool& pool) {
  const MatmulGrid grid(task, /*tokens=*/1, pool.threads());
  std::vector<absl::Span<const uint8_t>> weights(pool.threads());
  for (int thread = 0; thread < pool.threads(); ++thread) {
    grid.ForEachTile(pool.FirstItemOf(thread, grid.items()), [&](const Segment& segment,
                                                                 const Tile& tile) {
      if (!weights[thread].empty()) return;
      const Matrix& matrix = segment.matrices[0];
      weights[thread] = absl::MakeConstSpan(WeightsAt(matrix, tile.first_column, operands),
                                            CeilDiv(tile.columns, kPanelRows) * PanelBytes(matrix));
    });
  }
  return weights;
}

void RunMatmul(const MatmulTask& task, const Invocation& invocation) {
  Matmul(task, invocation).Run();
}

}  // namespace llmc::cpu
