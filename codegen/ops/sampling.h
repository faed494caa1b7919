// Sampling as runtime/text/sampler.cc defines it, in two launches and with no atomics. The first
// plays a tournament over the logits. The k likeliest entries of a level are all children of the k
// likeliest of the level above, so the second finds them in one block, from few entries, and draws.
#pragma once

#include <cstddef>
#include <limits>

#include "codegen/ops/sampling_tree.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt::sampling {

using Tree = SamplingTree;

inline constexpr int32_t kSignBit = std::numeric_limits<int32_t>::min();
// A logit that is not finite gets the highest key, and so comes out on top to be noticed.
inline constexpr int32_t kNotFiniteKey = 0x7F800000;
inline constexpr int32_t kPaddingKey = kSignBit;

// Turns a float's bits into an integer of the same order, with one zero, and back.
inline Int Reorder(Int bits) { return Select(bits < 0, kSignBit - bits, bits); }

inline Int OneIf(Bool condition) { return Select(condition, Int(1), Int(0)); }

struct Entry {
  Int key;
  Int token;

  static Entry Of(const Ints& words, int index = 0) {
    return {words[Tree::kEntryWords * index], words[Tree::kEntryWords * index + 1]};
  }
  Ints words() const { return {key, token}; }
  Float logit() const { return FloatFromBits(Reorder(key)); }
  // A tie goes to the lower token.
  Bool Beats(const Entry& other) const { return other.key < key + OneIf(token < other.token); }
};

// One row's part of each operand.
class Row {
 public:
  Row(const SampleTask& task, Int index) : task_(task), tree_(task.vocabulary), index_(index) {}

  const SampleTask& task() const { return task_; }
  Int index() const { return index_; }
  int roots() const { return tree_.roots(); }

  Int DrawWord(size_t byte_offset) const { return index_ * kDrawWords + byte_offset / 4; }
  template <typename Value>
  Value Setting(size_t byte_offset) const {
    return Global<Value>(task_.draws)[DrawWord(byte_offset)];
  }

  Global<Int> scratch() const { return Global<Int>(task_.scratch); }
  Int HeaderWord() const { return index_ * tree_.words(); }
  Int EntryWord(Int place) const {
    return HeaderWord() + place * Tree::kEntryWords + Tree::kHeaderWords;
  }
  Int FirstChild(Int place) const { return place * Tree::kFanOut + roots(); }

 private:
  static constexpr int kDrawWords = sizeof(Draw) / 4;

  const SampleTask& task_;
  Tree tree_;
  Int index_;
};

// The first launch works these out for the second, which overwrites what they come from.
struct NextStep {
  Int position;
  Int slot;
  Int random;

  static NextStep Of(const Row& row) {
    const Int position = PositionOf(row.index()) + 1;
    const Int page = PageOf(row.index(), Min(position, Context() - 1));
    return {position, page * kPageTokens + position % kPageTokens,
            RandomAt(position, row.Setting<Int>(offsetof(Draw, seed)),
                     row.Setting<Int>(offsetof(Draw, seed) + 4))};
  }
  static NextStep Load(const Row& row) {
    const Ints words = row.scratch().Load(row.HeaderWord(), Tree::kHeaderWords);
    return {words[0], words[1], words[2]};
  }
  void Store(const Row& row) const {
    row.scratch().Store(row.HeaderWord(), {position, slot, random, 0});
  }
};

// The first kernel. Each block fills the tree under one root.
void PlayTournament(const Row& row);

}  // namespace llmc::simt::sampling
