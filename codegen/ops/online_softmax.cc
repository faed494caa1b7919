#include "codegen/ops/online_softmax.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include "codegen/ops/heads.h"
#include "codegen/ops/kv_cache.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {

Team AttentionTeam(const Heads& shape) {
  return Team(std::max<int>(kMinSubgroupWidth, std::bit_ceil<unsigned>(OctetsOf(shape))));
}

OnlineSoftmax::OnlineSoftmax(const AttentionTask& task, std::vector<Query> queries,
                             int keys_per_lane)
    : task_(task),
      shape_(*task.shape),
      queries_(std::move(queries)),
      keys_per_lane_(keys_per_lane),
      team_(AttentionTeam(shape_)),
      kv_head_(KvHeadOf(shape_, queries_[0].head)),
      vectors_per_key_(CeilDiv<int>(queries_.size(), kVectorLanes)),
      weights_(Team::WholeBlock().size() / team_.size() * (tile() * vectors_per_key_ + 1),
               kVectorLanes),
      totals_(queries_.size()) {
  for (size_t query = 0; query < queries_.size(); ++query) {
    largest_.emplace_back(kLowestScore);
    sums_.emplace_back(kOctet);
  }
}

// A spare element after each team's weights keeps neighbouring teams in different banks.
Int OnlineSoftmax::WeightSlot(Int key_in_tile, int vector) const {
  return team_.index() * (tile() * vectors_per_key_ + 1) + key_in_tile + vector * tile();
}

// Loops over few queries are unrolled, to have several loads in flight; others have work enough.
int OnlineSoftmax::MaxUnroll(int keys) const {
  return std::clamp<int>(32 / (queries_.size() * keys_per_lane_ * keys), 1, 8);
}

void OnlineSoftmax::AddTile(const Visible& visible, Int first) {
  // A tile lies within a page. Positions past the last read that one instead, and weigh nothing.
  const Int page = PageOf(visible.token, Min(first, visible.last));
  const Scores weights = Weigh(Score(visible, first, page), visible, first);
  Barrier();
  Share(weights);
  Barrier();
  Mix(visible, first, page);
}

OnlineSoftmax::Scores OnlineSoftmax::Score(const Visible& visible, Int first, Int page) const {
  const KvCache cache = KvCache::Keys(task_.keys, shape_);
  std::vector<Locals> dots(keys_per_lane_);
  for (Locals& key : dots) key.resize(queries_.size());
  Repeat(OctetsOf(shape_), MaxUnroll(keys_per_lane_), [&](Int octet) {
    for (size_t query = 0; query < queries_.size(); ++query) {
      const Int index = OctetIndex(shape_, queries_[query].token, queries_[query].head, octet);
      const Floats columns = Global<Float>(task_.queries).Load(index, kOctet);
      for (int key = 0; key < keys_per_lane_; ++key) {
        const Int position = Min(first + OwnKey(key), visible.last);
        dots[key][query] =
            AddDot(columns, cache.Load(page, position, kv_head_, octet), dots[key][query]);
      }
    }
  });
  Scores scores;
  for (const Locals& key : dots) {
    for (Float& score : scores.emplace_back(Read(key))) {
      score = score * (task_.scale * std::numbers::log2e_v<float>);
    }
  }
  return scores;
}

OnlineSoftmax::Scores OnlineSoftmax::Weigh(Scores scores, const Visible& visible, Int first) {
  const auto sees = [&](size_t query, int key) {
    return first + OwnKey(key) < visible.ends[query];
  };
  const Floats before = Read(largest_);
  Floats largest = before;
  for (int key = 0; key < keys_per_lane_; ++key) {
    for (size_t query = 0; query < queries_.size(); ++query) {
      largest[query] =
          Max(largest[query], Select(sees(query, key), scores[key][query], kLowestScore));
    }
  }
  largest = team_.Max(largest);

  for (size_t query = 0; query < queries_.size(); ++query) {
    const Float decay = Exp2(before[query] - largest[query]);
    for (Local& sum : sums_[query]) sum = sum * decay;
    Float total = totals_[query] * decay;
    for (int key = 0; key < keys_per_lane_; ++key) {
      Float& score = scores[key][query];
      score = Exp2(Select(sees(query, key), score - largest[query], kLowestScore));
      total = total + score;
    }
    totals_[query] = total;
    largest_[query] = largest[query];
  }
  return scores;
}

void OnlineSoftmax::Share(const Scores& weights) const {
  for (int key = 0; key < keys_per_lane_; ++key) {
    Floats padded = weights[key];
    padded.resize(vectors_per_key_ * kVectorLanes);
    for (int vector = 0; vector < vectors_per_key_; ++vector) {
      weights_.Store(WeightSlot(OwnKey(key), vector),
                     absl::MakeSpan(padded).subspan(vector * kVectorLanes, kVectorLanes));
    }
  }
}

void OnlineSoftmax::Mix(const Visible& visible, Int first, Int page) {
  const KvCache cache = KvCache::Values(task_.values, shape_);
  const Int octet = Min(team_.lane(), OctetsOf(shape_) - 1);
  Repeat(tile(), MaxUnroll(1), [&](Int key) {
    const Floats values = cache.Load(page, Min(first + key, visible.last), kv_head_, octet);
    Floats weights;
    for (int query = 0; query < queries_.size(); ++query) {
      if (query % kVectorLanes == 0) weights = weights_.Load(WeightSlot(key, query / kVectorLanes));
      AddScaled(weights[query % kVectorLanes], values, sums_[query]);
    }
  });
}

}  // namespace llmc::simt
