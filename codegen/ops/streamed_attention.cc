// Flash attention without tensor cores. A team has a lane for each octet of a head. All the teams
// of a block serve the same few queries, and share out the positions. In each round a team loads a
// few keys with their values, all at once, and adds them to its own running softmax. The teams
// merge at the end.

#include <algorithm>
#include <bit>
#include <numbers>
#include <vector>

#include "codegen/ops/attention.h"
#include "codegen/ops/attention_output.h"
#include "codegen/ops/heads.h"
#include "codegen/ops/kv_cache.h"
#include "codegen/ops/partial_attention.h"

namespace llmc::simt {
namespace {

// What merging may take of shared memory. Reductions on narrow subgroups need some too.
constexpr int kMergeBytes = 20 << 10;

class StreamedAttention {
 public:
  StreamedAttention(const AttentionTask& task, const StreamedShape& shape, Rows rows)
      : task_(task),
        heads_(*task.shape),
        shape_(shape),
        rows_(rows),
        team_(std::bit_ceil<unsigned>(OctetsOf(heads_))),
        octet_(Min(team_.lane(), OctetsOf(heads_) - 1)),
        keys_per_team_(std::clamp<int>(std::bit_floor(16U / queries()), 2, 8)),
        totals_(queries()) {
    for (int i = 0; i < queries(); ++i) {
      largest_.emplace_back(kLowestScore);
      sums_.emplace_back(kOctet);
    }
  }

  void Attend(const Run& run) {
    const Int last = PositionOf(run.end - 1);
    const int block_keys = kBlockThreads / team_.size() * keys_per_team_;
    const int round = block_keys * shape_.splits;
    const Int start = Block() % shape_.splits * block_keys;
    const Int offset = team_.index() * keys_per_team_;
    // A team's keys lie in one page, which it looks up a round early.
    const auto page_at = [&](Int first) { return PageOf(run.first, Min(first + offset, last)); };
    LocalOf<Int> next_page(page_at(start));

    std::vector<Floats> queries;
    Ints ends;
    for (int i = 0; i < this->queries(); ++i) {
      queries.push_back(LoadQuery(QueryAt(i)));
      ends.push_back(shape_.tokens == 1 ? last + 1 : run.VisibleEnd(QueryAt(i).token));
    }
    For(start, last + 1, round, [&](Int first) {
      const Int page = next_page;
      next_page = page_at(first + round);
      AddKeys(queries, ends, page, first + offset, last);
    });
  }

  // Teams merge within a subgroup by shuffles, and then through shared memory, a few queries at a
  // time.
  void Finish(const AttentionOutput& output) const {
    const Team group(std::max(team_.size(), Team::Subgroup().size()));
    const int groups = kBlockThreads / group.size();
    const int vectors = heads_.head_size / kVectorLanes;
    const int batch =
        LargestDivisor(queries(), std::max(1, kMergeBytes / (groups * (16 * vectors + 8))));
    const Shared<Float> softmaxes(groups * batch, 2);
    const Shared<Float> sums(groups * batch * vectors, kVectorLanes);
    for (int first = 0; first < queries(); first += batch) {
      if (first > 0) Barrier();
      for (int i = 0; i < batch; ++i) {
        const PartialAttention own{largest_[first + i], totals_[first + i], Read(sums_[first + i])};
        const PartialAttention merged = MergeLanes(own, group, team_.size());
        const Int slot = group.index() * batch + i;
        If(group.lane() == 0, [&] { softmaxes.Store(slot, {merged.largest, merged.total}); });
        If(group.lane() < OctetsOf(heads_), [&] {
          sums.Store(slot * vectors + octet_ * 2, absl::MakeSpan(merged.sums).first(kVectorLanes));
          sums.Store(slot * vectors + octet_ * 2 + 1,
                     absl::MakeSpan(merged.sums).last(kVectorLanes));
        });
      }
      Barrier();
      For(Thread(), batch * vectors, kBlockThreads, [&](Int item) {
        std::vector<PartialAttention> parts;
        for (int from = 0; from < groups; ++from) {
          const Floats softmax = softmaxes.Load(item / vectors + from * batch);
          parts.push_back({softmax[0], softmax[1], sums.Load(item + from * batch * vectors)});
        }
        const Query query = QueryAt(item / vectors + first);
        If(query.token < rows_.count, [&] {
          output.Store(query, Block() % shape_.splits, item % vectors * kVectorLanes, Merge(parts));
        });
      });
    }
  }

 private:
  int queries() const { return shape_.heads * shape_.tokens; }

  Query QueryAt(Int index) const {
    index = index.Within(0, queries() - 1);
    return {rows_.first + index / shape_.heads,
            Block() / shape_.splits * shape_.heads + index % shape_.heads};
  }

  // Scaled so that scores come out in base 2. A lane past the head's end adds nothing to them.
  Floats LoadQuery(const Query& query) const {
    const Int token = shape_.tokens == 1 ? query.token : rows_.Clamp(query.token);
    Floats octet =
        Global<Float>(task_.queries).Load(OctetIndex(heads_, token, query.head, octet_), kOctet);
    const Float scale = Select(team_.lane() < OctetsOf(heads_),
                               Float(task_.scale * std::numbers::log2e_v<float>), 0);
    for (Float& value : octet) value = value * scale;
    return octet;
  }

  // Positions past the last read that one instead, and weigh nothing.
  void AddKeys(const std::vector<Floats>& queries, const Ints& ends, Int page, Int first,
               Int last) {
    const Int kv_head = KvHeadOf(heads_, QueryAt(0).head);
    std::vector<Floats> keys;
    std::vector<Floats> values;
    for (int key = 0; key < keys_per_team_; ++key) {
      const Int position = Min(first + key, last);
      keys.push_back(KvCache(task_.keys, heads_).Load(page, position, kv_head, octet_));
      values.push_back(KvCache(task_.values, heads_).Load(page, position, kv_head, octet_));
    }
    Floats scores;
    for (const Floats& query : queries) {
      for (const Floats& key : keys) scores.push_back(AddDot(query, key, 0));
    }
    scores = team_.Sum(scores);
    for (int query = 0; query < queries.size(); ++query) {
      Floats seen(keys_per_team_);
      for (int key = 0; key < keys_per_team_; ++key) {
        seen[key] =
            Select(first + key < ends[query], scores[query * keys_per_team_ + key], kMaskedScore);
      }
      const SoftmaxStep step = AdvanceSoftmax(Team(1), seen, largest_[query], totals_[query]);
      for (Local& sum : sums_[query]) sum = sum * step.decay;
      for (int key = 0; key < keys_per_team_; ++key)
        AddScaled(step.weights[key], values[key], sums_[query]);
    }
  }

  const AttentionTask& task_;
  const Heads& heads_;
  StreamedShape shape_;
  Rows rows_;
  Team team_;
  Int octet_;
  int keys_per_team_;
  Locals largest_;
  Locals totals_;
  std::vector<Locals> sums_;
};

}  // namespace

void AddStreamedAttention(const AttentionTask& task, const StreamedShape& shape, StepRange range,
                          Lowering& lowering) {
  const KernelSpec spec{.name = shape.splits > 1 ? "attend_split" : "attend",
                        .range = range,
                        .blocks = task.shape->heads / shape.heads * shape.splits,
                        .rows_per_block = shape.tokens};
  const AttentionOutput output(task, shape.splits, range, lowering);
  lowering.AddKernel(spec, [&](Rows rows) {
    StreamedAttention attention(task, shape, rows);
    ForEachRun(rows, shape.tokens, [&](const Run& run) { attention.Attend(run); });
    attention.Finish(output);
  });
  output.AddMerge();
}

}  // namespace llmc::simt
