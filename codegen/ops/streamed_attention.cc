// Flash attention without tensor cores. A team has a lane for each octet of a head. All the teams
// of a block serve the same few queries, and share out the positions. In each round a team loads a
// few keys with their values, all at once, and adds them to its own running softmax. The teams
// merge at the end.

#include <algorithm>
#include <bit>
#include <functional>
#include <numbers>
#include <vector>

#include "codegen/ops/attention.h"
#include "codegen/ops/heads.h"
#include "codegen/ops/kv_cache.h"
#include "codegen/ops/partial_attention.h"

namespace llmc::simt {
namespace {

// What merging may take of shared memory. Reductions on narrow subgroups need some too.
constexpr int kMergeBytes = 20 << 10;

// A query head of a token.
struct Query {
  Int token;
  Int head;
};

// Takes four columns of a query's attention, which are vector `vector` of its head.
using Sink = absl::FunctionRef<void(const Query&, Int vector, const PartialAttention&)>;

int VectorsOf(const Heads& shape) { return shape.head_size / kVectorLanes; }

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
  void Finish(Sink sink) const {
    const Team group(std::max(team_.size(), Team::Subgroup().size()));
    const int groups = kBlockThreads / group.size();
    const int vectors = VectorsOf(heads_);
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
        If(query.token < rows_.count, [&] { sink(query, item % vectors, Merge(parts)); });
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

void StoreResult(const AttentionTask& task, const Query& query, Int vector,
                 const PartialAttention& attention) {
  Global<Float>(task.output)
      .Store(OctetIndex(*task.shape, query.token, query.head, 0) + vector * kVectorLanes,
             attention.Result());
}

// What the splits leave for the launch that merges them.
class SplitScratch {
 public:
  SplitScratch(const Heads& heads, int splits, StepRange range, Lowering& lowering)
      : heads_(heads), splits_(splits) {
    const uint64_t slots = uint64_t{1} * range.max * heads.heads * splits;
    softmaxes_ = lowering.AddScratch("split softmaxes", slots * 2 * sizeof(float), 0);
    sums_ = lowering.AddScratch("split sums", slots * heads.head_size * sizeof(float), 0);
  }

  void Store(const Query& query, Int split, Int vector, const PartialAttention& part) const {
    const Int slot = SlotOf(query, split);
    If(vector == 0, [&] { Global<Float>(softmaxes_).Store(slot * 2, {part.largest, part.total}); });
    Global<Float>(sums_).Store(slot * heads_.head_size + vector * kVectorLanes, part.sums);
  }

  // A split past the last weighs nothing.
  PartialAttention Load(const Query& query, Int split, Int vector) const {
    const Int slot = SlotOf(query, Min(split, splits_ - 1));
    const Floats softmax = Global<Float>(softmaxes_).Load(slot * 2, 2);
    return {
        Select(split < splits_, softmax[0], 2 * kLowestScore), softmax[1],
        Global<Float>(sums_).Load(slot * heads_.head_size + vector * kVectorLanes, kVectorLanes)};
  }

 private:
  Int SlotOf(const Query& query, Int split) const {
    return (query.token * heads_.heads + query.head) * splits_ + split;
  }

  const Heads& heads_;
  int splits_;
  int softmaxes_;
  int sums_;
};

// A team merges each vector of the output.
void AddMerge(const AttentionTask& task, const SplitScratch& scratch, int splits, StepRange range,
              Lowering& lowering) {
  const Team team(kMinSubgroupWidth);
  const int teams = kBlockThreads / team.size();
  const int vectors = VectorsOf(*task.shape);
  const int items = task.shape->heads * vectors;
  lowering.AddKernel({.name = "merge_splits", .range = range, .blocks = CeilDiv(items, teams)},
                     [&](Rows rows) {
                       const Int item = Block() * teams + team.index();
                       const Query query{rows.first, Min(item, items - 1) / vectors};
                       std::vector<PartialAttention> parts;
                       for (int first = 0; first < splits; first += team.size()) {
                         parts.push_back(scratch.Load(query, team.lane() + first, item % vectors));
                       }
                       const PartialAttention merged = MergeLanes(Merge(parts), team);
                       If(team.lane() == 0 && item < items,
                          [&] { StoreResult(task, query, item % vectors, merged); });
                     });
}

}  // namespace

void AddStreamedAttention(const AttentionTask& task, const StreamedShape& shape, StepRange range,
                          Lowering& lowering) {
  const KernelSpec spec{.name = shape.splits > 1 ? "attend_split" : "attend",
                        .range = range,
                        .blocks = task.shape->heads / shape.heads * shape.splits,
                        .rows_per_block = shape.tokens};
  const auto add_kernel = [&](Sink sink) {
    lowering.AddKernel(spec, [&](Rows rows) {
      StreamedAttention attention(task, shape, rows);
      ForEachRun(rows, shape.tokens, [&](const Run& run) { attention.Attend(run); });
      attention.Finish(sink);
    });
  };
  if (shape.splits == 1) return add_kernel(std::bind_front(StoreResult, std::cref(task)));

  const SplitScratch scratch(*task.shape, shape.splits, range, lowering);
  add_kernel([&](const Query& query, Int vector, const PartialAttention& part) {
    scratch.Store(query, Block() % shape.splits, vector, part);
  });
  AddMerge(task, scratch, shape.splits, range, lowering);
}

}  // namespace llmc::simt
