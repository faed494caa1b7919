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
      free_pages_(limits.context / kPageTokens * limits.sequences),
      step_words_(kStepWords + free_pages_.size()) {
  // Low pages go out first, so that memory is touched only as it fills.
  std::iota(free_pages_.rbegin(), free_pages_.rend(), 0);
}

int32_t* StepBuilder::PagesOf(int sequence) {
  return &step_words_[kStepWords + sequence * (limits_.context / kPageTokens)];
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
    if (const size_t length = lengths_[chunk.sequence] + chunk.tokens.size(); length > context_) {
      return absl::OutOfRangeError(
          absl::StrCat(length, " tokens do not fit in the context of ", context_));
    }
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
    int32_t* pages = PagesOf(chunk.sequence);
    const int run_end = step.token_count + static_cast<int>(chunk.tokens.size());
    for (const int32_t token : chunk.tokens) {
      const int position = lengths_[chunk.sequence]++;
      int32_t& page = pages[position / kPageTokens];
      if (position % kPageTokens == 0) {
        page = free_pages_.back();
        free_pages_.pop_back();
      }
      const int row = step.token_count++;
      step.tokens[row] = token;
      step.positions[row] = position;
      step.slots[row] = page * kPageTokens + position % kPageTokens;
      step.page_table_starts[row] = static_cast<int32_t>(pages - step.page_table());
      step.run_ends[row] = run_end;
      if (row >= run_end - chunk.outputs) step.output_rows[step.output_count++] = row;
    }
  }
  return &step;
}

void StepBuilder::Rewind(int sequence, int length) {
  CHECK(length >= 0 && length <= lengths_[sequence]);
  const int pages_kept = CeilDiv(length, kPageTokens);
  for (int page = CeilDiv(lengths_[sequence], kPageTokens); page-- > pages_kept;) {
    free_pages_.push_back(PagesOf(sequence)[page]);
  }
  lengths_[sequence] = length;
}

}  // namespace llmc
