#include <algorithm>

#include "absl/algorithm/container.h"
#include "runtime/cpu/evaluator.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"

namespace llmc::cpu {
namespace {

int PanelsOf(const Segment& segment) { return CeilDiv(segment.matrices[0].rows, kPanelRows); }

// Runs the prologue for every row, and then the products and their epilogues strip by strip.
class Matmul {
 public:
  Matmul(const MatmulTask& task, const Invocation& invocation)
      : task_(task), invocation_(invocation), forms_(FormsOf(task)) {
    const int token_blocks = CeilDiv(invocation.rows, kMaxStripTokens);
    block_tokens_ = std::min(RoundUp(CeilDiv(invocation.rows, token_blocks), 4), kMaxStripTokens);
    int panels = 0;
    for (const Segment& segment : task.segments) panels += PanelsOf(segment);
    // Wide strips cost less, but the threads finish together only if each has several.
    constexpr int kStripsPerThread = 8;
    strip_panels_ = std::clamp(
        panels * token_blocks / (kStripsPerThread * invocation.pool.threads()), 1, kMaxStripPanels);
    for (const Segment& segment : task.segments) strips_ += StripsOf(segment);
  }

  void Run() const {
    invocation_.pool.ParallelFor(invocation_.rows,
                                 [&](int row, int thread) { RunPrologue(row, thread); });
    invocation_.pool.ParallelFor(CeilDiv(invocation_.rows, block_tokens_) * strips_,
                                 [&](int item, int thread) { RunStrip(item, thread); });
  }

 private:
  int StripsOf(const Segment& segment) const { return CeilDiv(PanelsOf(segment), strip_panels_); }

  Activations ActivationsFor(const WeightForm& form) const {
    const auto from_end = forms_.end() - absl::c_find(forms_, form);
    return {*(invocation_.operands.end() - from_end), invocation_.rows, task_.prologue->width};
  }

  void RunPrologue(int row, int thread) const {
    const float* values = EvaluatePrologue(*task_.prologue, row, invocation_, thread);
    for (const WeightForm& form : forms_) {
      MatmulKernelsFor(form).store_row(values, row, ActivationsFor(form));
    }
  }

  // Items run over blocks of tokens, then segments, then strips.
  void RunStrip(int item, int thread) const {
    const Segment* segment = task_.segments.data();
    int strip = item % strips_;
    for (; strip >= StripsOf(*segment); ++segment) strip -= StripsOf(*segment);

    const int width = segment->matrices[0].rows;
    const int first_token = item / strips_ * block_tokens_;
    const int first_column = strip * strip_panels_ * kPanelRows;
    const Tile tile{first_token, std::min(block_tokens_, invocation_.rows - first_token),
                    first_column, std::min(strip_panels_ * kPanelRows, width - first_column)};

    alignas(64) float products[kMaxSegmentMatrices][kMaxStripTokens * kProductStride];
    TileInput inputs[kMaxSegmentMatrices];
    for (size_t i = 0; i < segment->matrices.size(); ++i) {
      Multiply(segment->matrices[i], tile, products[i]);
      inputs[i] = {products[i], kProductStride};
    }
    Evaluator(segment->epilogue, width, invocation_, thread).EvaluateTile(tile, inputs);
  }

  void Multiply(const Matrix& matrix, const Tile& tile, float* products) const {
    const Strip strip{invocation_.Operand<uint8_t>(matrix.operand),
                      static_cast<int>(tile.first_column / kPanelRows),
                      CeilDiv(tile.columns, kPanelRows), tile.first_row, tile.rows};
    MatmulKernelsFor(matrix.form).multiply(strip, ActivationsFor(matrix.form), products);
  }

  const MatmulTask& task_;
  const Invocation& invocation_;
  FormList forms_;
  int block_tokens_;
  int strip_panels_;
  int strips_ = 0;  // Of all the segments.
};

}  // namespace

void RunMatmul(const MatmulTask& task, const Invocation& invocation) {
  Matmul(task, invocation).Run();
}

}  // namespace llmc::cpu
