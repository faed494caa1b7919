#include "codegen/ops/sampling.h"

#include <bit>
#include <numbers>

#include "codegen/kernel/control.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/lowering.h"

namespace llmc::simt {
namespace sampling {
namespace {

// For floats that are not negative.
Bool IsBelow(Float a, Float b) { return BitsOf(a) < BitsOf(b); }

template <typename Value>
struct RunningSum {
  Value so_far;  // Up to and including this thread's value.
  Value total;
};

// All threads of the block must reach it, and a barrier must come before they do so again.
template <typename Value>
RunningSum<Value> SumInOrder(Value value) {
  constexpr int kRounds = std::countr_zero<unsigned>(kBlockThreads);
  const Shared<Value> sums(2 * kBlockThreads, 1);  // Rounds take turns with the two halves.
  const auto half = [](Int round) { return (round & 1) * kBlockThreads; };
  LocalOf<Value> sum(value);
  sums.Store(Thread(), {value});
  Barrier();
  For(0, kRounds, 1, [&](Int round) {
    const Int other = Thread() - (Int(1) << round);
    const Value earlier = sums.Load(half(round) + Max(other, 0))[0];
    sum = Value(sum) + Select(other < 0, Value(0), earlier);
    sums.Store(half(round + 1) + Thread(), {sum});
    Barrier();
  });
  return {sum, sums.Load(Int(kRounds % 2 * kBlockThreads + kBlockThreads - 1))[0]};
}

// The likeliest entries of one level of the tree, in order, moving down a level at a time.
class Candidates {
 public:
  explicit Candidates(const Row& row)
      : row_(row),
        top_k_(row.Setting<Int>(offsetof(Draw, top_k)).Within(1, kMaxCandidates)),
        count_(row.roots() / Tree::kFanOut),
        first_child_(kTeam.index() * Tree::kFanOut) {
    For(0, Tree::kLevels, 1, [&](Int) { Descend(); });
  }

  Int count() const { return count_; }
  // Those past the end stand for the last.
  Entry operator[](Int rank) const { return Entry::Of(Best(rank)); }

 private:
  // A team reads the children of one candidate, and then ranks one entry at a time.
  static constexpr int kTeamSize = kBlockThreads / kMaxCandidates;
  static constexpr int kShare = Tree::kFanOut / kTeamSize;
  static constexpr int kRankUnroll = 4;
  static constexpr int kRankStep = kTeamSize * kRankUnroll;
  static inline const Team kTeam{kTeamSize};

  Ints Best(Int rank) const { return best_.Load(Min(rank, count() - 1)); }

  void Descend() {
    const Int listed = ListChildren();
    KeepLikeliest(listed);
    count_ = Min(listed, top_k_);
    first_child_ = row_.FirstChild(Best(kTeam.index())[2]);
    // With a full set of parents, a child that loses to the last of them has lost to top_k others.
    const Entry last = (*this)[top_k_ - 1];
    bar_key_ = Select(count() == top_k_, last.key, kPaddingKey + 1);
    bar_token_ = last.token + 1;
  }

  // Lists the children that beat the bar, and returns their number.
  Int ListChildren() const {
    const Int first = Int(first_child_) + kTeam.lane() * kShare;
    const Bool has_parent = kTeam.index() < count();
    const Ints words = row_.scratch().Load(row_.EntryWord(first), kShare * Tree::kEntryWords);
    const Entry bar{Select(has_parent, bar_key_, kNotFiniteKey + 1), bar_token_};
    Int own = 0;
    for (int i = 0; i < kShare; ++i) own = own + OneIf(Entry::Of(words, i).Beats(bar));

    const RunningSum<Int> listed = SumInOrder(own);
    Int end = listed.so_far - own;
    for (int i = 0; i < kShare; ++i) {
      const Entry child = Entry::Of(words, i);
      If(child.Beats(bar), [&] {
        list_.Store(end, child.words());
        places_.Store(end, {first + i});
      });
      end = end + OneIf(child.Beats(bar));
    }
    If(Thread() < kRankStep, [&] { list_.Store(listed.total + Thread(), {kPaddingKey, 0}); });
    Barrier();
    return listed.total;
  }

  // An entry's rank is the number of those that beat it.
  void KeepLikeliest(Int listed) const {
    For(0, listed, kMaxCandidates, [&](Int first) {
      const Int index = first + kTeam.index();
      const Entry own = Entry::Of(list_.Load(Min(index, listed)));
      LocalOf<Int> losses;
      For(0, listed, kRankStep, [&](Int rivals) {
        for (int i = 0; i < kRankStep; i += kTeamSize) {
          losses = losses + OneIf(Entry::Of(list_.Load(rivals + kTeam.lane() + i)).Beats(own));
        }
      });
      const Int rank = RoundToInt(kTeam.Sum(ToFloat(losses)));
      If(kTeam.lane() == 0 && index < listed && rank < top_k_,
         [&] { best_.Store(rank, {own.key, own.token, places_.Load(index)[0], 0}); });
    });
    Barrier();
  }

  const Row& row_;
  Int top_k_;
  LocalOf<Int> count_;
  LocalOf<Int> first_child_;  // Of the team's candidate. The roots count as the first children.
  LocalOf<Int> bar_key_{kPaddingKey + 1};
  LocalOf<Int> bar_token_;
  Shared<Int> list_{Tree::kMaxListed + kRankStep, Tree::kEntryWords};
  Shared<Int> places_{Tree::kMaxListed, 1};         // Of the listed entries, in the tree.
  Shared<Int> best_{kMaxCandidates, kVectorLanes};  // An entry and its place.
};

// Applies top-p, min-p and the temperature, with a candidate for each thread.
Int DrawToken(const Row& row, const Candidates& candidates, Int random) {
  const Bool exists = Thread() < candidates.count();
  const Float gap = candidates[0].logit() - candidates[Thread()].logit();
  const Float weight = Select(exists, Exp2(gap * -std::numbers::log2e_v<float>), Float(0));
  const RunningSum<Float> weights = SumInOrder(weight);
  const Float enough = weights.total * row.Setting<Float>(offsetof(Draw, top_p));
  const Bool passes = exists && IsBelow(weights.so_far - weight, enough) &&
                      BitsOf(gap) <= row.Setting<Int>(offsetof(Draw, widest_gap));
  const Bool is_kept = Select(Thread() == 0, Int(1), OneIf(passes)) == 1;

  const Float sharpness = row.Setting<Float>(offsetof(Draw, sharpness));
  const RunningSum<Float> chances =
      SumInOrder(Select(is_kept, Exp2(gap * sharpness * -1), Float(0)));
  const Float target = chances.total * (ToFloat(random) * (1.0F / (1 << kRandomBits)));
  const Bool is_passed = is_kept && BitsOf(chances.so_far) <= BitsOf(target);
  const Floats counts =
      Team::WholeBlock().Sum(Floats{ToFloat(OneIf(is_passed)), ToFloat(OneIf(is_kept))});
  return candidates[RoundToInt(Min(counts[0], counts[1] - 1))].token;
}

void DrawAndAdvance(const Row& row) {
  const NextStep next = NextStep::Load(row);
  const Candidates candidates(row);
  const Int token = DrawToken(row, candidates, next.random);
  If(Thread() == 0, [&] {
    // Even after a failure the next step may run, so it gets a token that exists.
    const Global<Int> step(kStepOperand);
    step.Store(row.index() + offsetof(Step, tokens) / 4, {token});
    step.Store(row.index() + offsetof(Step, positions) / 4, {next.position});
    step.Store(row.index() + offsetof(Step, slots) / 4, {next.slot});
    Global<Int>(row.task().draws)
        .Store(row.DrawWord(offsetof(Draw, recent)) + next.position % kPenaltyWindow, {token});
    Global<Int>(row.task().drawn)
        .Store(row.index() * kQueuedSteps + next.position % kQueuedSteps,
               {Select(candidates[0].key == kNotFiniteKey, kNotDrawn, token)});
  });
}

}  // namespace
}  // namespace sampling

void Lower(const SampleTask& task, Lowering& lowering) {
  const StepRange range{.conditions = Condition::kSamples};
  const int roots = SamplingTree(task.vocabulary).roots();
  lowering.AddKernel({.name = "sample_tournament", .range = range, .blocks = roots},
                     [&](Rows rows) { sampling::PlayTournament({task, rows.first}); });
  // It writes the step, which other launches read before they wait, so none may follow it.
  lowering.AddKernel({.name = "sample_draw", .range = range},
                     [&](Rows rows) { sampling::DrawAndAdvance({task, rows.first}); });
}

}  // namespace llmc::simt
