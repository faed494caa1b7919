// Tracks each sequence's length and cache pages, and describes steps to the device.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/plan/placement.h"
#include "runtime/plan/step.h"

namespace llmc {

// Tokens to append to one sequence. A step has at most one chunk for each.
struct Chunk {
  int sequence = 0;
  absl::Span<const int32_t> tokens;
  int outputs = 1;  // Logits are computed for this many of the last tokens.
};

class StepBuilder {
 public:
  // `context` is at most limits.context, which is rounded up to whole pages.
  StepBuilder(const Limits& limits, int context, int vocabulary_size);

  // Appends the chunks to their sequences, or changes nothing. The step lives until the next call.
  absl::StatusOr<const Step*> Append(absl::Span<const Chunk> chunks);
  // Gives a sequence its pages now for `length` tokens, which is at most the context.
  void Reserve(int sequence, int length);
  // It gives back every page that is not needed then.
  void Rewind(int sequence, int length);

  // Whether Append would take the chunks.
  absl::Status Check(absl::Span<const Chunk> chunks) const;
  absl::Status CheckRoom(int sequence, size_t more_tokens) const;

  int length(int sequence) const { return lengths_[sequence]; }
  int context() const { return context_; }

 private:
  int32_t* PagesOf(int sequence);

  Limits limits_;
  int context_;
  int vocabulary_size_;
  std::vector<int> lengths_;
  std::vector<int> page_counts_;
  std::vector<int32_t> free_pages_;
  std::vector<int32_t> step_words_;  // A Step and its page table.
};

}  // namespace llmc
