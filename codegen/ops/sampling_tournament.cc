#include <bit>
#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/sampling.h"

namespace llmc::simt::sampling {
namespace {

Entry Winner(const Entry& a, const Entry& b) {
  const Bool first = a.Beats(b);
  return {Select(first, a.key, b.key), Select(first, a.token, b.token)};
}

// Says which of the tokens are penalized, with a 1.
Ints FindRecent(const Row& row, const Ints& tokens) {
  const Bool is_off =
      row.Setting<Int>(offsetof(Draw, negative_penalty)) == std::bit_cast<int32_t>(1.0F);
  std::vector<LocalOf<Int>> found(tokens.size());
  For(0, Select(is_off, Int(0), Int(kPenaltyWindow)), kVectorLanes, [&](Int first) {
    const Ints recent = Global<Int>(row.task().draws)
                            .Load(row.DrawWord(offsetof(Draw, recent)) + first, kVectorLanes);
    for (size_t i = 0; i < tokens.size(); ++i) {
      for (const Int token : recent) found[i] = Select(token == tokens[i], Int(1), found[i]);
    }
  });
  return Read(found);
}

Int KeyOf(const Row& row, Float logit, Bool is_recent) {
  const Float penalty =
      Select(0 < BitsOf(logit), row.Setting<Float>(offsetof(Draw, positive_penalty)),
             row.Setting<Float>(offsetof(Draw, negative_penalty)));
  const Float penalized = Min(Max(logit * penalty, -kMaxPenalizedLogit), kMaxPenalizedLogit);
  return Select((BitsOf(logit) & kNotFiniteKey) == kNotFiniteKey, kNotFiniteKey,
                Reorder(BitsOf(Select(is_recent, penalized, logit))));
}

// The thread's share of the leaves under the block's root.
std::vector<Entry> ReadLeaves(const Row& row) {
  const int vocabulary = row.task().vocabulary;
  Ints tokens;
  Floats logits;
  for (int first = 0; first < Tree::kLeavesPerRoot; first += kBlockThreads) {
    const Int run = (Thread() / Tree::kRun + first / Tree::kRun) * row.roots() + Block();
    tokens.push_back(run * Tree::kRun + Thread() % Tree::kRun);
    logits.push_back(Global<Float>(
        row.task().logits)[row.index() * vocabulary + Min(tokens.back(), vocabulary - 1)]);
  }
  const Ints recent = FindRecent(row, tokens);
  std::vector<Entry> leaves;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Int key = KeyOf(row, logits[i], recent[i] == 1);
    leaves.push_back({Select(tokens[i] < vocabulary, key, kPaddingKey), tokens[i]});
  }
  return leaves;
}

// Of the entries of the first `players` threads, gives thread t the best of those that are equal to
// t modulo `winners`.
Entry PlayRound(const Entry& own, int players, int winners) {
  const Shared<Int> entries(players, Tree::kEntryWords);
  If(Thread() < players, [&] { entries.Store(Thread(), own.words()); });
  Barrier();
  Entry best = Entry::Of(entries.Load(Thread() % winners));
  for (int first = winners; first < players; first += winners) {
    best = Winner(best, Entry::Of(entries.Load(Thread() % winners + first)));
  }
  return best;
}

}  // namespace

void PlayTournament(const Row& row) {
  const NextStep next = NextStep::Of(row);
  const std::vector<Entry> leaves = ReadLeaves(row);
  Entry best = leaves[0];
  Ints words = best.words();
  for (size_t i = 1; i < leaves.size(); ++i) {
    best = Winner(best, leaves[i]);
    words.insert(words.end(), {leaves[i].key, leaves[i].token});
  }
  const Int group = row.FirstChild(Block()) + Thread() % Tree::kFanOut;
  const Int first_leaf = row.FirstChild(group) + Thread() / Tree::kFanOut * leaves.size();
  row.scratch().Store(row.EntryWord(first_leaf), words);

  best = PlayRound(best, kBlockThreads, Tree::kFanOut);
  If(Thread() < Tree::kFanOut, [&] { row.scratch().Store(row.EntryWord(group), best.words()); });
  best = PlayRound(PlayRound(best, Tree::kFanOut, 4), 4, 1);
  If(Thread() == 0, [&] {
    row.scratch().Store(row.EntryWord(Block()), best.words());
    If(Block() == 0, [&] { next.Store(row); });
  });
}

}  // namespace llmc::simt::sampling
