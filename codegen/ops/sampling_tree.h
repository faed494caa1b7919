// The scratch through which the two sampling launches meet: for each row, a tournament over the
// vocabulary. Its three levels are roots, groups and leaves, one after another. A leaf holds a
// token, and every other entry holds the likeliest of its kFanOut children.
#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "runtime/plan/draw.h"

namespace llmc::simt {

class SamplingTree {
 public:
  static constexpr int kLevels = 3;
  static constexpr int kFanOut = 32;
  static constexpr int kLeavesPerRoot = kFanOut * kFanOut;
  // The roots, like the children of all the candidates, must fit in one block's list.
  static constexpr int kMaxListed = kMaxCandidates * kFanOut;
  static constexpr int kMaxVocabulary = kMaxListed * kLeavesPerRoot;
  // Tokens are dealt to the roots in runs that fill a sector of memory. Likely tokens often have
  // close ids, and the fewer of them share a parent, the fewer others need be looked at.
  static constexpr int kRun = 8;
  static constexpr int kEntryWords = 2;
  static constexpr int kHeaderWords = 4;  // Before the entries.

  // Dropping a root saves work only if there are many more of them than candidates.
  explicit constexpr SamplingTree(int vocabulary)
      : roots_(RoundUp(std::max(CeilDiv(vocabulary, kLeavesPerRoot),
                                std::min(CeilDiv(vocabulary, kRun), 2 * kMaxCandidates)),
                       kFanOut)) {}

  constexpr int roots() const { return roots_; }
  constexpr int words() const {
    return kHeaderWords + kEntryWords * roots_ * (1 + kFanOut + kLeavesPerRoot);
  }

 private:
  int roots_;
};

}  // namespace llmc::simt
