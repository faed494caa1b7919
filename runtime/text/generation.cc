#include "runtime/text/generation.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "runtime/text/stopwatch.h"

namespace llmc {
namespace {

// Gives each reply its token. Returns whether they all go on.
absl::StatusOr<bool> Extend(absl::Span<Reply> replies, absl::Span<const int32_t> tokens,
                            const GenerationObserver& observer) {
  for (size_t i = 0; i < replies.size(); ++i) {
    const std::string text = replies[i].Extend(tokens[i]);
    if (observer.on_text) {
      RETURN_IF_ERROR(observer.on_text(text));
    }
  }
  return std::ranges::none_of(replies, &Reply::finished);
}

// Nothing, unless a device can sample for them all.
std::vector<Draw> DrawsOf(absl::Span<const Reply> replies) {
  std::vector<Draw> draws;
  for (const Reply& reply : replies) {
    const std::optional<Draw> draw = reply.draw();
    if (!draw) return {};
    draws.push_back(*draw);
  }
  return draws;
}

absl::Status RunAndSample(Engine& engine, absl::Span<const Chunk> chunks, absl::Span<Reply> replies,
                          absl::Span<int32_t> tokens, const GenerationObserver& observer) {
  const size_t row_size = engine.plan().model->vocabulary_size;
  ASSIGN_OR_RETURN(const absl::Span<const float> logits, engine.Run(chunks));
  for (size_t i = 0; i < replies.size(); ++i) {
    const absl::Span<const float> row = logits.subspan(i * row_size, row_size);
    if (observer.on_logits) {
      RETURN_IF_ERROR(observer.on_logits(row));
    }
    tokens[i] = replies[i].Sample(row);
  }
  return absl::OkStatus();
}

}  // namespace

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

absl::Status Decode(Engine& engine, int first_sequence, absl::Span<Reply> replies,
                    const GenerationObserver& observer) {
  bool goes_on = std::ranges::none_of(replies, &Reply::finished);
  if (!goes_on) return absl::OkStatus();
  std::vector<int32_t> tokens(replies.size());
  std::vector<Chunk> chunks(replies.size());
  for (int i = 0; i < replies.size(); ++i) {
    tokens[i] = replies[i].last_token();
    chunks[i] = {first_sequence + i, {&tokens[i], 1}};
  }

  const auto extend = [&](absl::Span<const int32_t> next) {
    return Extend(replies, next, observer);
  };
  const std::vector<Draw> draws = DrawsOf(replies);
  if (engine.can_draw() && !draws.empty() && !observer.on_logits) {
    const int room = std::ranges::min_element(replies, {}, &Reply::room)->room();
    return engine.RunAndDraw(chunks, draws, room, extend);
  }
  while (goes_on) {
    RETURN_IF_ERROR(RunAndSample(engine, chunks, replies, absl::MakeSpan(tokens), observer));
    ASSIGN_OR_RETURN(goes_on, extend(tokens));
  }
  return absl::OkStatus();
}

absl::StatusOr<GenerationTimes> Generate(Engine& engine, int sequence, Reply& reply,
                                         const GenerationObserver& observer) {
  RETURN_IF_ERROR(CheckPromptFits(reply.prompt().size(), engine.context()));
  const absl::Span<const int32_t> prompt = reply.prompt().subspan(engine.length(sequence));
  const int outputs = observer.on_logits ? static_cast<int>(prompt.size()) : 1;
  absl::Span<const float> logits;

  GenerationTimes times;
  Stopwatch stopwatch;
  RETURN_IF_ERROR(Feed(engine, {sequence, prompt, outputs}, [&](absl::Span<const float> row) {
    logits = row;
    return observer.on_logits ? observer.on_logits(row) : absl::OkStatus();
  }));
  times.prefill = stopwatch.Lap();
  if (!reply.finished()) {
    RETURN_IF_ERROR(Extend({&reply, 1}, {reply.Sample(logits)}, observer).status());
    RETURN_IF_ERROR(Decode(engine, sequence, {&reply, 1}, observer));
  }
  times.decode = stopwatch.Lap();
  return times;
}

}  // namespace llmc
