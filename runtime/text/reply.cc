#include "runtime/text/reply.h"

#include <algorithm>

namespace llmc {

std::string_view FinishReasonName(FinishReason reason) {
  return reason == FinishReason::kEndToken || reason == FinishReason::kStopString ? "stop"
                                                                                  : "length";
}

Reply::Reply(const ReplyRequest& request, const ModelInfo& model, const Tokenizer* tokenizer,
             int context)
    : model_(model),
      tokenizer_(tokenizer),
      prompt_length_(request.prompt.size()),
      max_tokens_(request.max_tokens),
      context_(context),
      ignore_end_tokens_(request.ignore_end_tokens),
      sampler_(request.sampling, request.seed),
      stream_(request.stops),
      history_(request.prompt),
      finish_reason_(LimitReached()) {}

std::string Reply::Extend(int32_t token) {
  history_.push_back(token);
  const bool is_end = std::ranges::count(model_.end_tokens, token) > 0;
  std::string piece = is_end || tokenizer_ == nullptr ? "" : stream_.Add(tokenizer_->Decode(token));
  finish_reason_ = is_end && !ignore_end_tokens_ ? FinishReason::kEndToken : LimitReached();
  if (finished()) piece += stream_.Finish();
  if (stream_.stopped()) finish_reason_ = FinishReason::kStopString;
  text_ += piece;
  return piece;
}

int Reply::room() const {
  return std::min<int>(max_tokens_ - tokens().size(), context_ - history_.size());
}

FinishReason Reply::LimitReached() const {
  if (tokens().size() >= max_tokens_) return FinishReason::kMaxTokens;
  return history_.size() >= context_ ? FinishReason::kContextFull : FinishReason::kNone;
}

}  // namespace llmc
