// Runs one sequence of an engine through a prompt and its reply.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "runtime/engine.h"
#include "runtime/text/reply.h"

namespace llmc {

// Whether the model has all these tokens, which a tokenizer larger than it does not ensure.
absl::Status CheckTokens(absl::Span<const int32_t> tokens, const ModelInfo& model);

// The error gives both lengths.
absl::Status CheckPromptFits(size_t prompt_tokens, int context);

// Appends any number of tokens to a sequence, a step at a time. `visit` is given the logits of the
// last chunk.outputs of them, a row at a time; the last row stays valid until the next step. The
// engine must allow min(chunk.outputs, kMaxStepTokens) outputs.
absl::Status Feed(Engine& engine, const Chunk& chunk,
                  absl::FunctionRef<absl::Status(absl::Span<const float>)> visit);

// An error from either ends the generation.
struct GenerationObserver {
  // Called after each token, with the text that can now be shown, which may be empty.
  std::function<absl::Status(std::string_view text)> on_text;
  // Called with the logits of every token that is run, the prompt's included. Setting it makes the
  // prompt slower, keeps sampling on the host, and needs an engine that allows as many outputs as a
  // step has tokens.
  std::function<absl::Status(absl::Span<const float> row)> on_logits;
};

// Extends replies side by side until one is finished. They have the sequences from `first_sequence`
// on, and each of those holds all its reply's tokens but the last, before and after. Sampling is on
// the device wherever that gives the same tokens.
absl::Status Decode(Engine& engine, int first_sequence, absl::Span<Reply> replies,
                    const GenerationObserver& observer);

struct GenerationTimes {
  absl::Duration prefill;
  absl::Duration decode;  // Of every token but the first, whose logits come from the prompt.
};

// Extends a new reply until it is finished. The sequence must hold the start of the reply's prompt,
// short of its last token: usually nothing.
absl::StatusOr<GenerationTimes> Generate(Engine& engine, int sequence, Reply& reply,
                                         const GenerationObserver& observer);

}  // namespace llmc
