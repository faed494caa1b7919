#include "codegen/ops/attention_output.h"

#include <bit>
#include <vector>

#include "codegen/ops/heads.h"

namespace llmc::simt {
namespace {

constexpr int kSplitsPerThread = 8;

}  // namespace

AttentionOutput::AttentionOutput(const AttentionTask& task, int splits, StepRange range,
                                 Lowering& lowering)
    : task_(task), heads_(*task.shape), splits_(splits), range_(range), lowering_(lowering) {
  if (splits == 1) return;
  const uint64_t parts = uint64_t{1} * range.max * heads_.heads * splits;
  softmaxes_ = lowering.AddScratch("split softmaxes", parts * 2 * sizeof(float), 0);
  sums_ = lowering.AddScratch("split sums", parts * heads_.head_size * sizeof(float), 0);
}

void AttentionOutput::Store(const Query& query, Int split, Int column,
                            const PartialAttention& part) const {
  if (splits_ == 1) return StoreResult(query, column, part);
  const Int row = RowOf(query) * splits_ + split;
  If(column == 0, [&] { Global<Float>(softmaxes_).Store(row * 2, {part.largest, part.total}); });
  Cells{row, column, static_cast<int>(part.sums.size()), heads_.head_size}.Store(sums_, part.sums);
}

// A team merges each four columns of the output.
void AttentionOutput::AddMerge() const {
  if (splits_ == 1) return;
  const Team team(std::bit_ceil<unsigned>(CeilDiv(splits_, kSplitsPerThread)));
  const int teams = kBlockThreads / team.size();
  const int vectors = heads_.head_size / kVectorLanes;
  const int items = heads_.heads * vectors;
  const KernelSpec spec{.name = "merge_splits", .range = range_, .blocks = CeilDiv(items, teams)};
  lowering_.AddKernel(spec, [&](Rows rows) {
    const Int item = Block() * teams + team.index();
    const Query query{rows.first, Min(item, items - 1) / vectors};
    const Int column = item % vectors * kVectorLanes;
    std::vector<PartialAttention> parts;
    for (int first = 0; first < splits_; first += team.size())
      parts.push_back(Load(query, team.lane() + first, column));
    const PartialAttention merged = MergeLanes(Merge(parts), team);
    If(team.lane() == 0 && item < items, [&] { StoreResult(query, column, merged); });
  });
}

void AttentionOutput::StoreResult(const Query& query, Int column,
                                  const PartialAttention& whole) const {
  Floats result = whole.sums;
  for (Float& value : result) value = value * (1 / whole.total);
  Cells{RowOf(query), column, static_cast<int>(result.size()), heads_.head_size}.Store(task_.output,
                                                                                       result);
}

// A split past the last weighs nothing, even against one that had no positions.
PartialAttention AttentionOutput::Load(const Query& query, Int split, Int column) const {
  const Int row = RowOf(query) * splits_ + Min(split, splits_ - 1);
  const Floats softmax = Global<Float>(softmaxes_).Load(row * 2, 2);
  return {Select(split < splits_, softmax[0], 2 * kLowestScore), softmax[1],
          Cells{row, column, kVectorLanes, heads_.head_size}.Load(sums_)};
}

}  // namespace llmc::simt
