// Perplexity as llama-perplexity defines it. The text is cut into chunks of one context, each run
// afresh, and only the second half of each is scored, so that every prediction has some context.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "runtime/text/generation.h"
#include "tools/llmrt/commands.h"
#include "tools/llmrt/loading.h"
#include "tools/llmrt/statistics.h"
#include "tools/output.h"

namespace llmc {
namespace {

constexpr int kDefaultContext = 512;
constexpr int kShortestContext = 3;  // In which one token is scored.

// The negative logarithm of the token's probability.
double Surprise(absl::Span<const float> logits, int32_t token) {
  const float highest = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - highest);
  return std::log(total) + highest - logits[token];
}

absl::Status Score(Engine& engine, absl::Span<const int32_t> text, Statistics& surprise) {
  std::vector<int32_t> chunk(text.begin(), text.end());
  const schema::TokenizerT& tokenizer = *engine.plan().tokenizer;
  if (tokenizer.adds_bos) chunk.front() = tokenizer.bos_token;
  size_t predicted = chunk.size() / 2;
  engine.Rewind(0, 0);
  return Feed(engine, {.tokens = chunk, .outputs = static_cast<int>(chunk.size() - predicted)},
              [&](absl::Span<const float> logits) {
                if (++predicted < chunk.size()) surprise.Add(Surprise(logits, chunk[predicted]));
                return absl::OkStatus();
              });
}

absl::StatusOr<std::vector<int32_t>> ReadTokens(const PerplexityCommand& command,
                                                const Plan& plan) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Tokenizer> tokenizer, LoadTokenizer(plan));
  if (tokenizer == nullptr) {
    return Invalid(command.plan.path, " has no tokenizer; compile a model that has one");
  }
  ASSIGN_OR_RETURN(const std::string text, ReadPrompt(command.text));
  ASSIGN_OR_RETURN(std::vector<int32_t> tokens, tokenizer->Encode(text, {.parse_special = false}));
  RETURN_IF_ERROR(CheckTokens(tokens, *plan.model));
  return tokens;
}

}  // namespace

absl::Status PerplexityCommand::Run() const {
  ASSIGN_OR_RETURN(const std::shared_ptr<const PlanFile> file, OpenPlan(plan));
  ASSIGN_OR_RETURN(const std::vector<int32_t> tokens, ReadTokens(*this, file->plan()));
  const int context = plan.context > 0
                          ? plan.context
                          : std::min(kDefaultContext, file->plan().model->context_length);
  if (context < kShortestContext) {
    return Invalid("perplexity needs a context of at least ", kShortestContext);
  }
  if (tokens.size() < context) {
    return Invalid("the text has ", tokens.size(), " tokens, but one chunk needs ", context,
                   "; give a longer text or a smaller -c");
  }
  const int max_outputs = std::min(context - context / 2, kMaxStepTokens);
  ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine,
                   LoadEngine(file, plan, {.context = context, .max_outputs = max_outputs}));

  size_t chunks = tokens.size() / context;
  if (max_chunks > 0) chunks = std::min<size_t>(chunks, max_chunks);
  Statistics surprise;
  for (size_t i = 0; i < chunks; ++i) {
    RETURN_IF_ERROR(Score(*engine, absl::MakeSpan(tokens).subspan(i * context, context), surprise));
    absl::FPrintF(stderr, "chunk %d of %d: %.4f\n", i + 1, chunks, std::exp(surprise.mean()));
  }
  const double perplexity = std::exp(surprise.mean());
  const double error = perplexity * surprise.deviation() / std::sqrt(surprise.count());
  return Print(absl::StrFormat("PPL = %.4f +/- %.5f\n", perplexity, error));
}

}  // namespace llmc
