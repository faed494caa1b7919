#include <algorithm>
#include <numeric>

#include "absl/algorithm/container.h"
#include "runtime/cpu/evaluator.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/row_decoder.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"
#include "runtime/finite.h"

namespace llmc::cpu {
namespace {

int PanelsOf(const Segment& segment) { return CeilDiv(segment.matrices[0].rows, kPanelRows); }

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

// Runs the prologue for every row, and then the products and their epilogues. The panels of all the
// segments are lined up and cut into equal strips, and the tokens into blocks.
class Matmul {
 public:
  Matmul(const MatmulTask& task, const Invocation& invocation)
      : task_(task),
        invocation_(invocation),
        forms_(FormsOf(task)),
        blocks_(CeilDiv(invocation.rows, kMaxStripTokens)) {
    for (const Segment& segment : task.segments) panels_ += PanelsOf(segment);
    const int threads = invocation.pool.threads();
    const int widest = invocation.rows == 1 ? kMaxSingleTokenPanels : kMaxStripPanels;
    // The threads get equal numbers of strips.
    const int multiple = threads / std::gcd(threads, blocks_);
    strips_ = std::min(RoundUp(CeilDiv(panels_, widest), multiple), panels_);
  }

  void Run() const {
    invocation_.pool.ParallelFor(invocation_.rows,
                                 [&](int row, int thread) { RunPrologue(row, thread); });
    invocation_.pool.ParallelFor(blocks_ * strips_, [&](int item, int thread) {
      RunStrip(item / strips_, item % strips_, thread);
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

  // Blocks start at multiples of 4, which suits the kernels' tiles.
  int FirstTokenOf(int block) const {
    return std::min(RoundUp(block * invocation_.rows / blocks_, 4), invocation_.rows);
  }

  void RunStrip(int block, int64_t strip, int thread) const {
    const int first_token = FirstTokenOf(block);
    const int tokens = FirstTokenOf(block + 1) - first_token;
    // Counted from the start of each segment in turn.
    int64_t first_panel = strip * panels_ / strips_;
    int64_t end_panel = (strip + 1) * panels_ / strips_;
    for (const Segment& segment : task_.segments) {
      const int64_t first = std::max<int64_t>(first_panel * kPanelRows, 0);
      const int64_t end = std::min<int64_t>(end_panel * kPanelRows, segment.matrices[0].rows);
      if (first < end) {
        RunTile(segment, {first_token, tokens, first, static_cast<int>(end - first)}, thread);
      }
      first_panel -= PanelsOf(segment);
      end_panel -= PanelsOf(segment);
    }
  }

  void RunTile(const Segment& segment, const Tile& tile, int thread) const {
    static_assert(kMaxSingleTokenPanels * kPanelRows <= Workspace::kRegisterFloats);
    alignas(64) float products[kMaxSegmentMatrices][kMaxStripTokens * kProductStride];
    TileInput inputs[kMaxSegmentMatrices];
    for (size_t i = 0; i < segment.matrices.size(); ++i) {
      Multiply(segment.matrices[i], tile, thread, products[i]);
      inputs[i] = {products[i], kProductStride};
    }
    Evaluator(segment.epilogue, segment.matrices[0].rows, invocation_, thread)
        .EvaluateTile(tile, inputs);
  }

  void Multiply(const Matrix& matrix, const Tile& tile, int thread, float* products) const {
    const WeightForm form = KernelFormOf(matrix.form);
    const Activations activations = ActivationsFor(form);
    const MatmulKernels& kernels = MatmulKernelsFor(form);
    const Strip strip{invocation_.Operand<uint8_t>(matrix.operand),
                      static_cast<int>(tile.first_column / kPanelRows),
                      CeilDiv(tile.columns, kPanelRows), tile.first_row, tile.rows};
    if (form == matrix.form) return kernels.multiply(strip, activations, products);
    for (int i = 0; i < strip.panels; ++i) {
      const uint8_t* panel =
          DecodePanel(matrix, strip.matrix, strip.first_panel + i, invocation_.workspaces[thread]);
      kernels.multiply({panel, 0, 1, tile.first_row, tile.rows}, activations,
                       products + i * kPanelRows);
    }
  }

  const MatmulTask& task_;
  const Invocation& invocation_;
  FormList forms_;
  int blocks_;
  int panels_ = 0;
  int strips_;
};

}  // namespace

void RunMatmul(const MatmulTask& task, const Invocation& invocation) {
  Matmul(task, invocation).Run();
}

}  // namespace llmc::cpu
