#include "runtime/text/generation.h"

#include <algorithm>
#include <string>

#include "base/status.h"
#include "runtime/text/stopwatch.h"

namespace llmc {

absl::Status CheckTokens(absl::Span<const int32_t> tokens, const ModelInfo& model) {
  for (const int32_t token : tokens) {
    if (token < 0 || token >= model.vocabulary_size) {
      return Invalid("the model has no token ", token, ": its ids are 0 to ",
                     model.vocabulary_size - 1);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPromptFits(size_t prompt_tokens, int context) {
  if (prompt_tokens <= context) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("the prompt has ", prompt_tokens, " tokens, but the context holds ", context,
                   "; shorten it, or raise -c if the model and the memory allow"));
}

absl::Status Feed(Engine& engine, const Chunk& chunk,
                  absl::FunctionRef<absl::Status(absl::Span<const float>)> visit) {
  const size_t row_size = engine.plan().model->vocabulary_size;
  for (absl::Span<const int32_t> rest = chunk.tokens; !rest.empty();) {
    Chunk step = {.sequence = chunk.sequence, .tokens = rest.subspan(0, kMaxStepTokens)};
    rest.remove_prefix(step.tokens.size());
    step.outputs = std::clamp<int>(chunk.outputs - rest.size(), 0, step.tokens.size());
    ASSIGN_OR_RETURN(const absl::Span<const float> logits, engine.Run({step}));
    for (int row = 0; row < step.outputs; ++row) {
      RETURN_IF_ERROR(visit(logits.subspan(row * row_size, row_size)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<GenerationTimes> Generate(Engine& engine, int sequence, Reply& reply,
                                         const GenerationObserver& observer) {
  RETURN_IF_ERROR(CheckPromptFits(reply.prompt().size(), engine.context()));
  absl::Span<const float> logits;
  const auto feed = [&](absl::Span<const int32_t> tokens) {
    const int outputs = observer.on_logits ? static_cast<int>(tokens.size()) : 1;
    return Feed(engine, {sequence, tokens, outputs}, [&](absl::Span<const float> row) {
      logits = row;
      return observer.on_logits ? observer.on_logits(row) : absl::OkStatus();
    });
  };

  GenerationTimes times;
  Stopwatch stopwatch;
  RETURN_IF_ERROR(feed(reply.prompt().subspan(engine.length(sequence))));
  times.prefill = stopwatch.Lap();
  while (!reply.finished()) {
    if (!reply.tokens().empty()) {
      RETURN_IF_ERROR(feed(reply.tokens().last(1)));
    }
    const std::string text = reply.Extend(logits);
    if (observer.on_text) {
      RETURN_IF_ERROR(observer.on_text(text));
    }
  }
  times.decode = stopwatch.Lap();
  return times;
}

}  // namespace llmc
