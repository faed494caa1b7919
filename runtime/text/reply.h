// What a model says after a prompt, built token by token. It knows nothing of devices, so that one
// loop can serve one reply and another can serve many at once.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "runtime/plan/model_info.h"
#include "runtime/text/sampler.h"
#include "runtime/text/text_stream.h"
#include "runtime/text/tokenizer.h"

namespace llmc {

struct ReplyRequest {
  std::vector<int32_t> prompt;
  SamplingSettings sampling;
  uint64_t seed = 0;
  int max_tokens = std::numeric_limits<int>::max();
  std::vector<std::string> stops;
  bool ignore_end_tokens = false;
};

enum class FinishReason : uint8_t { kNone, kEndToken, kStopString, kMaxTokens, kContextFull };

// As OpenAI's interface has it: "stop" or "length".
std::string_view FinishReasonName(FinishReason reason);

class Reply {
 public:
  // The model and the tokenizer must outlive the reply. With a null tokenizer it has no text.
  Reply(const ReplyRequest& request, const ModelInfo& model, const Tokenizer* tokenizer,
        int context);

  // The next token is picked either here, or by a device if there is a Draw for it.
  int32_t Sample(absl::Span<const float> logits) { return sampler_.Sample(logits, history_); }
  std::optional<Draw> draw() const { return sampler_.DrawAfter(history_); }
  // Returns the text that can now be shown.
  std::string Extend(int32_t token);

  // The most tokens that it may still get.
  int room() const;
  bool finished() const { return finish_reason_ != FinishReason::kNone; }
  FinishReason finish_reason() const { return finish_reason_; }
  absl::Span<const int32_t> prompt() const { return {history_.data(), prompt_length_}; }
  int32_t last_token() const { return history_.back(); }  // The prompt's, at first.
  // They include the end token or the stop string that finished the reply; its text does not.
  absl::Span<const int32_t> tokens() const {
    return absl::MakeConstSpan(history_).subspan(prompt_length_);
  }
  const std::string& text() const { return text_; }

 private:
  FinishReason LimitReached() const;

  const ModelInfo& model_;
  const Tokenizer* tokenizer_;
  size_t prompt_length_;
  int max_tokens_;
  int context_;
  bool ignore_end_tokens_;
  Sampler sampler_;
  TextStream stream_;
  std::vector<int32_t> history_;
  std::string text_;
  FinishReason finish_reason_;
};

}  // namespace llmc
