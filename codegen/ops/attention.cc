#include "codegen/ops/attention.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/ops/heads.h"
#include "runtime/plan/step_shape.h"

namespace llmc::simt {
namespace {

// Up to here, a block for each query head is what fills a GPU.
constexpr int kMaxRowsWithLoneHeads = 4;
constexpr int kMaxSplits = 64;
constexpr int kTiledSplits = 8;

// The query heads that read each key and value together.
int HeadsTogether(const Heads& shape) {
  return LargestDivisor(GroupOf(shape), kMaxStreamedQueries);
}

void AddShortRuns(const AttentionTask& task, Lowering& lowering) {
  const int together = HeadsTogether(*task.shape);
  StepRange range{1, kMaxRowsWithLoneHeads, Condition::kShortRuns};
  if (together > 1 && lowering.Choose("lone_heads", range, {1, 0}) == 1) {
    AddStreamedAttention(task, {.heads = 1}, range, lowering);
    range.min = range.max + 1;
  }
  range.max = kMaxStepTokens;
  AddStreamedAttention(task, {.heads = together}, range, lowering);
}

void AddDeepRuns(const AttentionTask& task, Lowering& lowering) {
  const StepRange range{1, kMaxShortRun, Condition::kDeepRuns};
  const int heads = HeadsTogether(*task.shape);
  const int blocks = lowering.Choose("deep_blocks", range, {256, 128, 512, 1});
  const int splits = std::clamp(blocks / (task.shape->heads / heads), 1, kMaxSplits);
  AddStreamedAttention(task, {.heads = heads, .splits = splits}, range, lowering);
}

void AddLongRuns(const AttentionTask& task, const MatrixPath& path, Lowering& lowering) {
  const StepRange range{kMaxShortRun + 1, kMaxStepTokens, Condition::kLongRuns | path.condition};
  const StepRange deep{range.min, kMaxSplitTokens, Condition::kDeepRuns | path.condition};
  if (path.unit && CanTileAttention(*task.shape, *path.unit) &&
      ChooseMatrices(*path.unit, range, lowering)) {
    AddTiledAttention(task, *path.unit, 1, range, lowering);
    AddTiledAttention(task, *path.unit, kTiledSplits, deep, lowering);
    return;
  }
  // With so few queries to a block, there are blocks enough without splits.
  const int heads = HeadsTogether(*task.shape);
  for (const StepRange& each : {range, deep}) {
    AddStreamedAttention(task, {.heads = heads, .tokens = kMaxStreamedQueries / heads}, each,
                         lowering);
  }
}

}  // namespace

void Lower(const AttentionTask& task, Lowering& lowering) {
  const Heads& shape = *task.shape;
  lowering.NameTask(absl::StrCat("attention ", shape.heads, " on ", shape.kv_heads, " heads of ",
                                 shape.head_size));
  AddShortRuns(task, lowering);
  AddDeepRuns(task, lowering);
  for (const MatrixPath& path : lowering.capabilities().matrix_paths)
    AddLongRuns(task, path, lowering);
}

}  // namespace llmc::simt
