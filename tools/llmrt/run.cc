#include <algorithm>
#include <cstdio>
#include <random>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "nlohmann/json.hpp"
#include "runtime/text/generation.h"
#include "runtime/text/stopwatch.h"
#include "runtime/text/vocabulary.h"
#include "tools/llmrt/commands.h"
#include "tools/llmrt/loading.h"
#include "tools/llmrt/npy_writer.h"
#include "tools/llmrt/profile.h"
#include "tools/output.h"

namespace llmc {
namespace {

// A corpus given by mistake is refused without the wait to tokenize all of it.
absl::Status CheckStartFits(std::string_view text, const Tokenizer& tokenizer, int context) {
  constexpr size_t kStartBytes = 8 << 20;
  if (text.size() < 2 * kStartBytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto tokens, tokenizer.Encode(text.substr(0, kStartBytes)));
  return InContext(CheckPromptFits(tokens.size(), context), "in its first 8 MiB alone");
}

absl::StatusOr<std::vector<int32_t>> PromptTokens(const RunCommand& command,
                                                  const Tokenizer* tokenizer, int context) {
  if (tokenizer == nullptr && (!command.tokens || !command.stops.empty())) {
    return Invalid(command.plan.path, " has no tokenizer, so it takes no text: give ids with ",
                   "--tokens, or compile a model that has one");
  }
  if (command.tokens) return *command.tokens;
  ASSIGN_OR_RETURN(const std::string text, ReadPrompt(command.prompt));
  RETURN_IF_ERROR(CheckStartFits(text, *tokenizer, context));
  ASSIGN_OR_RETURN(std::vector<int32_t> tokens, tokenizer->Encode(text));
  if (!tokens.empty()) return tokens;
  // A model predicts nothing from nothing, but BOS stands for the start of a document.
  if (const int32_t bos = tokenizer->data().bos_token; bos != kNoToken) return std::vector{bos};
  return Invalid("the prompt is empty; give one with -p, -f or standard input");
}

absl::StatusOr<ReplyRequest> MakeRequest(const RunCommand& command, const ModelInfo& model,
                                         const Tokenizer* tokenizer) {
  ReplyRequest request = {.stops = command.stops, .ignore_end_tokens = command.ignore_eos};
  const int context = command.plan.context > 0 ? command.plan.context : model.context_length;
  ASSIGN_OR_RETURN(request.prompt, PromptTokens(command, tokenizer, context));
  // The engine would refuse these too, but only after the wait for it to load.
  RETURN_IF_ERROR(CheckTokens(request.prompt, model));
  RETURN_IF_ERROR(CheckPromptFits(request.prompt.size(), context));
  if (model.sampling != nullptr) request.sampling.Override(*model.sampling);
  request.sampling.Override(command.sampling);
  request.seed = command.seed >= 0 ? command.seed : std::random_device()();
  if (command.max_tokens >= 0) request.max_tokens = command.max_tokens;
  return request;
}

absl::StatusOr<std::optional<NpyWriter>> CreateLogitsFile(const RunCommand& command,
                                                          const ModelInfo& model) {
  if (!command.logits_path) return std::nullopt;
  RETURN_IF_ERROR(
      CheckOutputPath(*command.logits_path, {command.plan.path, command.prompt.file.value_or("")}));
  return NpyWriter::Create(*command.logits_path, model.vocabulary_size);
}

// Streams the reply to standard output: as text, or as ids where there is no tokenizer.
absl::Status PrintToken(const Plan& plan, const Reply& reply, std::string_view text) {
  if (plan.tokenizer != nullptr) return Print(text);
  return Print(absl::StrCat(reply.tokens().size() > 1 ? "," : "", reply.tokens().back()));
}

struct Phase {
  size_t tokens;
  absl::Duration time;

  double milliseconds() const { return absl::ToDoubleMilliseconds(time); }
  double speed() const { return tokens == 0 ? 0 : tokens / absl::ToDoubleSeconds(time); }
};

struct Report {
  const Reply& reply;
  uint64_t seed;
  int context;
  absl::Duration load;
  Phase prefill;
  Phase decode;
};

void LogReport(const Report& report) {
  if (report.reply.finish_reason() == FinishReason::kContextFull) {
    absl::FPrintF(stderr, "stopped because the context of %d tokens is full\n", report.context);
  }
  absl::FPrintF(
      stderr, "load %.0f ms; prompt %d tokens, %.1f tok/s; reply %d tokens, %.1f tok/s; seed %d\n",
      absl::ToDoubleMilliseconds(report.load), report.prefill.tokens, report.prefill.speed(),
      report.reply.tokens().size(), report.decode.speed(), report.seed);
}

absl::Status PrintJson(const Report& report) {
  const nlohmann::ordered_json json = {
      {"prompt_tokens", report.reply.prompt()},
      {"tokens", report.reply.tokens()},
      {"text", report.reply.text()},
      {"finish_reason", FinishReasonName(report.reply.finish_reason())},
      {"seed", report.seed},
      {"context", report.context},
      {"timings",
       {{"load_ms", absl::ToDoubleMilliseconds(report.load)},
        {"prefill_ms", report.prefill.milliseconds()},
        {"prefill_tok_s", report.prefill.speed()},
        {"decode_ms", report.decode.milliseconds()},
        {"decode_tok_s", report.decode.speed()}}},
  };
  return Print(json.dump() + "\n");
}

}  // namespace

absl::Status RunCommand::Run() const {
  Stopwatch stopwatch;
  ASSIGN_OR_RETURN(const std::shared_ptr<const PlanFile> file, OpenPlan(plan));
  const ModelInfo& model = *file->plan().model;
  ASSIGN_OR_RETURN(const std::unique_ptr<Tokenizer> tokenizer, LoadTokenizer(file->plan()));
  absl::Duration load = stopwatch.Lap();
  ASSIGN_OR_RETURN(const ReplyRequest request, MakeRequest(*this, model, tokenizer.get()));
  ASSIGN_OR_RETURN(std::optional<NpyWriter> logits, CreateLogitsFile(*this, model));
  ASSIGN_OR_RETURN(const std::unique_ptr<Profile> profile, Profile::Create(*this, file->plan()));
  stopwatch.Lap();  // Waiting for the prompt is no part of loading.
  const int max_outputs = logits ? std::min<int>(request.prompt.size(), kMaxStepTokens) : 1;
  ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine,
                   LoadEngine(file, plan, {.max_outputs = max_outputs}));
  load += stopwatch.Lap();
  if (profile) profile->Watch(*engine, request.prompt.size());

  Reply reply(request, model, tokenizer.get(), engine->context());
  GenerationObserver observer;
  if (!json) {
    observer.on_text = [&](std::string_view text) { return PrintToken(file->plan(), reply, text); };
  }
  if (logits) observer.on_logits = [&](absl::Span<const float> row) { return logits->Append(row); };
  const absl::StatusOr<GenerationTimes> times = Generate(*engine, 0, reply, observer);
  // Standard output holds the reply and nothing else, so its last line is ended on the side.
  if (!json && !reply.tokens().empty()) std::fputc('\n', stderr);
  RETURN_IF_ERROR(times.status());
  if (logits) {
    RETURN_IF_ERROR(logits->Commit());
  }

  const size_t decoded = std::max<size_t>(reply.tokens().size(), 1) - 1;
  const Report report = {.reply = reply,
                         .seed = request.seed,
                         .context = engine->context(),
                         .load = load,
                         .prefill = {request.prompt.size(), times->prefill},
                         .decode = {decoded, times->decode}};
  LogReport(report);
  if (profile) {
    RETURN_IF_ERROR(profile->Finish());
  }
  return json ? PrintJson(report) : absl::OkStatus();
}

}  // namespace llmc
