#include "runtime/step_builder.h"

#include <algorithm>
#include <numeric>

#include "absl/log/check.h"
#include "base/status.h"

namespace llmc {
namespace {

constexpr size_t kStepWords = sizeof(Step) / sizeof(int32_t);

}  // namespace

StepBuilder::StepBuilder(const Limits& limits, int context, int vocabulary_size)
    : limits_(limits),
      context_(context),
      vocabulary_size_(vocabulary_size),
      lengths_(limits.sequences),
      page_counts_(limits.sequences),
      free_pages_(limits.context / kPageTokens * limits.sequences),
      step_words_(kStepWords + free_pages_.size()) {
  // Low pages go out first, so that memory is touched only as it fills.
  std::iota(free_pages_.rbegin(), free_pages_.rend(), 0);
}

int32_t* StepBuilder::PagesOf(int sequence) {
  return &step_words_[kStepWords + sequence * (limits_.context / kPageTokens)];
}

absl::Status StepBuilder::CheckRoom(int sequence, size_t more_tokens) const {
  const size_t length = lengths_[sequence] + more_tokens;
  if (length <= context_) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat(length, " tokens do not fit in the context of ", context_));
}

absl::Status StepBuilder::Check(absl::Span<const Chunk> chunks) const {
  size_t tokens = 0;
  size_t outputs = 0;
  std::vector<bool> seen(limits_.sequences);
  for (const Chunk& chunk : chunks) {
    if (chunk.sequence < 0 || chunk.sequence >= limits_.sequences || seen[chunk.sequence]) {
      return Invalid("sequence ", chunk.sequence, " does not exist or is twice in the step");
    }
    seen[chunk.sequence] = true;
    if (chunk.outputs < 0 || chunk.outputs > chunk.tokens.size()) {
      return Invalid(chunk.tokens.size(), " tokens cannot give ", chunk.outputs, " rows of logits");
    }
    RETURN_IF_ERROR(CheckRoom(chunk.sequence, chunk.tokens.size()));
    for (const int32_t token : chunk.tokens) {
      if (token < 0 || token >= vocabulary_size_) {
        return Invalid("token ", token, " is outside the vocabulary of ", vocabulary_size_);
      }
    }
    tokens += chunk.tokens.size();
    outputs += chunk.outputs;
  }
  if (tokens == 0 || tokens > limits_.rows.tokens || outputs > limits_.rows.outputs) {
    return Invalid("a step has 1 to ", limits_.rows.tokens, " tokens and at most ",
                   limits_.rows.outputs, " rows of logits, not ", tokens, " and ", outputs);
  }
  return absl::OkStatus();
}

absl::StatusOr<const Step*> StepBuilder::Append(absl::Span<const Chunk> chunks) {
  RETURN_IF_ERROR(Check(chunks));
  Step& step = *reinterpret_cast<Step*>(step_words_.data());
  step.token_count = 0;
  step.output_count = 0;
  step.context = limits_.context;
  for (const Chunk& chunk : chunks) {
    Reserve(chunk.sequence, lengths_[chunk.sequence] + static_cast<int>(chunk.tokens.size()));
    const int32_t* pages = PagesOf(chunk.sequence);
    const int run_end = step.token_count + static_cast<int>(chunk.tokens.size());
    for (const int32_t token : chunk.tokens) {
      const int position = lengths_[chunk.sequence]++;
      const int row = step.token_count++;
      step.tokens[row] = token;
      step.positions[row] = position;
      step.slots[row] = pages[position / kPageTokens] * kPageTokens + position % kPageTokens;
      step.page_table_starts[row] = static_cast<int32_t>(pages - step.page_table());
      step.run_ends[row] = run_end;
      if (row >= run_end - chunk.outputs) step.output_rows[step.output_count++] = row;
    }
  }
  return &step;
}

void StepBuilder::Reserve(int sequence, int length) {
  for (int& count = page_counts_[sequence]; count * kPageTokens < length; ++count) {
    PagesOf(sequence)[count] = free_pages_.back();
    free_pages_.pop_back();
  }
}

void StepBuilder::Rewind(int sequence, int length) {
  CHECK(length >= 0 && length <= lengths_[sequence]);
  for (int& count = page_counts_[sequence]; count > CeilDiv(length, kPageTokens); --count) {
    free_pages_.push_back(PagesOf(sequence)[count - 1]);
  }
  lengths_[sequence] = length;
}

}  // namespace llmc
