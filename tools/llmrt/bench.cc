// Measures as llama-bench does: random tokens, no sampling, and the mean speed after a warm-up.
#include <algorithm>
#include <random>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "nlohmann/json.hpp"
#include "runtime/text/stopwatch.h"
#include "tools/llmrt/commands.h"
#include "tools/llmrt/loading.h"
#include "tools/llmrt/statistics.h"
#include "tools/output.h"
#include "tools/usage_error.h"

namespace llmc {
namespace {

struct Test {
  std::string name;
  int tokens;       // For each sequence.
  int step_tokens;  // Likewise. With 1, every step gives logits; otherwise only the last does.
  int warm_up_tokens;
  Statistics speed;
};

class Bench {
 public:
  Bench(const BenchCommand& command, Engine& engine) : command_(command), engine_(engine) {}

  // Appends random tokens to every sequence, side by side.
  absl::Status Feed(int count, int step_tokens) {
    std::uniform_int_distribution<int32_t> any_token(0, engine_.plan().model->vocabulary_size - 1);
    std::vector<int32_t> tokens(kMaxStepTokens);
    std::vector<Chunk> chunks(command_.sequences);
    for (int left = count; left > 0; left -= step_tokens) {
      const int length = std::min(left, step_tokens);
      const int outputs = left == length || step_tokens == 1 ? 1 : 0;
      std::generate_n(tokens.begin(), length * chunks.size(), [&] { return any_token(random_); });
      for (int sequence = 0; sequence < chunks.size(); ++sequence) {
        chunks[sequence] = {sequence, absl::MakeSpan(&tokens[sequence * length], length), outputs};
      }
      RETURN_IF_ERROR(engine_.Run(chunks).status());
    }
    return absl::OkStatus();
  }

  absl::Status Measure(Test& test) {
    RETURN_IF_ERROR(TimeFromDepth(test.warm_up_tokens, test.step_tokens).status());
    for (int i = 0; i < command_.repetitions; ++i) {
      ASSIGN_OR_RETURN(const double seconds, TimeFromDepth(test.tokens, test.step_tokens));
      test.speed.Add(test.tokens / seconds * command_.sequences);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<double> TimeFromDepth(int count, int step_tokens) {
    for (int sequence = 0; sequence < command_.sequences; ++sequence) {
      engine_.Rewind(sequence, command_.depth);
    }
    Stopwatch stopwatch;
    RETURN_IF_ERROR(Feed(count, step_tokens));
    return absl::ToDoubleSeconds(stopwatch.Lap());
  }

  const BenchCommand& command_;
  Engine& engine_;
  std::mt19937 random_;
};

absl::Status PrintLine(const BenchCommand& command, const Test& test) {
  return Print(absl::StrFormat("%-7s %6d tokens x %d at depth %d: %10.2f +/- %.2f tok/s\n",
                               test.name, test.tokens, command.sequences, command.depth,
                               test.speed.mean(), test.speed.deviation()));
}

absl::Status PrintJson(const BenchCommand& command, const Engine& engine,
                       absl::Span<const Test> tests) {
  using Json = nlohmann::ordered_json;
  Json json = {
      {"target", TargetName(engine.plan().target)},
      {"device", engine.device_info().name},
      {"depth", command.depth},
      {"parallel", command.sequences},
      {"repetitions", command.repetitions},
  };
  for (const Test& test : tests) {
    json[test.name + "_tokens"] = test.tokens;
    json[test.name + "_tok_s"] = test.tokens > 0 ? Json(test.speed.mean()) : Json();
    json[test.name + "_stddev"] = test.tokens > 0 ? Json(test.speed.deviation()) : Json();
  }
  return Print(json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace

absl::Status BenchCommand::Run() const {
  if (prompt_tokens == 0 && generated_tokens == 0) {
    return UsageError("-p and -n are both 0, so there is nothing to measure");
  }
  const int context = depth + std::max(prompt_tokens, generated_tokens);
  if (plan.context > 0 && plan.context < context) {
    return Invalid("the tests need a context of ", context, ", but -c gives ", plan.context);
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<const PlanFile> file, PlanFile::Open(plan.path));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Engine> engine,
      LoadEngine(file, plan,
                 {.context = context, .sequences = sequences, .max_outputs = sequences}));

  const int full_step = kMaxStepTokens / sequences;
  Test tests[] = {
      {"prefill", prompt_tokens, full_step, /*warm_up_tokens=*/prompt_tokens},
      {"decode", generated_tokens, /*step_tokens=*/1, /*warm_up_tokens=*/1},
  };
  Bench bench(*this, *engine);
  RETURN_IF_ERROR(bench.Feed(depth, full_step));
  for (Test& test : tests) {
    if (test.tokens == 0) continue;
    RETURN_IF_ERROR(bench.Measure(test));
    if (!json) {
      RETURN_IF_ERROR(PrintLine(*this, test));
    }
  }
  return json ? PrintJson(*this, *engine, tests) : absl::OkStatus();
}

}  // namespace llmc
