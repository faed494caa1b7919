// Measures as llama-bench does, by the mean speed on random tokens after a warm-up, except that
// decoding samples its tokens as `run` does.
#include <algorithm>
#include <optional>
#include <random>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "nlohmann/json.hpp"
#include "runtime/plan/step_shape.h"
#include "runtime/text/generation.h"
#include "runtime/text/stopwatch.h"
#include "tools/llmrt/commands.h"
#include "tools/llmrt/cpu_limits.h"
#include "tools/llmrt/loading.h"
#include "tools/llmrt/statistics.h"
#include "tools/output.h"
#include "tools/usage_error.h"

namespace llmc {
namespace {

// Each of its tests appends `count` tokens to every sequence, side by side, and returns the time.
class Bench {
 public:
  Bench(const BenchCommand& command, Engine& engine) : command_(command), engine_(engine) {}

  // Only the last step gives logits.
  absl::StatusOr<absl::Duration> Prefill(int count) {
    const int step_tokens = kMaxStepTokens / command_.sequences;
    std::vector<Chunk> chunks(command_.sequences);
    Stopwatch stopwatch;
    for (int left = count; left > 0; left -= step_tokens) {
      const int length = std::min(left, step_tokens);
      const std::vector<int32_t> tokens = RandomTokens(length * command_.sequences);
      for (int sequence = 0; sequence < chunks.size(); ++sequence) {
        chunks[sequence] = {sequence, absl::MakeSpan(&tokens[sequence * length], length),
                            /*outputs=*/left == length ? 1 : 0};
      }
      RETURN_IF_ERROR(engine_.Run(chunks).status());
    }
    return stopwatch.Lap();
  }

  absl::StatusOr<absl::Duration> Decode(int count) {
    std::vector<Reply> replies;
    for (int sequence = 0; sequence < command_.sequences; ++sequence) {
      const ReplyRequest request = {.prompt = RandomTokens(command_.depth + 1),
                                    .seed = random_(),
                                    .max_tokens = count,
                                    .ignore_end_tokens = true};
      // The last token is never run, so it needs no room.
      replies.emplace_back(request, *engine_.plan().model, nullptr, engine_.context() + 1);
    }
    Stopwatch stopwatch;
    RETURN_IF_ERROR(llmc::Decode(engine_, 0, absl::MakeSpan(replies), {}));
    return stopwatch.Lap();
  }

  void RewindToDepth() {
    for (int sequence = 0; sequence < command_.sequences; ++sequence) {
      engine_.Rewind(sequence, command_.depth);
    }
  }

 private:
  std::vector<int32_t> RandomTokens(int count) {
    std::uniform_int_distribution<int32_t> any_token(0, engine_.plan().model->vocabulary_size - 1);
    std::vector<int32_t> tokens(count);
    std::ranges::generate(tokens, [&] { return any_token(random_); });
    return tokens;
  }

  const BenchCommand& command_;
  Engine& engine_;
  std::mt19937 random_;
};

struct Test {
  std::string name;
  absl::StatusOr<absl::Duration> (Bench::*run)(int count);
  int tokens;  // For each sequence.
  int warm_up_tokens;
  Statistics speed;
  std::optional<double> limit;  // In tokens a second.
};

absl::Status Measure(const BenchCommand& command, const std::optional<CpuLimits>& limits,
                     Engine& engine, Bench& bench, Test& test) {
  const auto run_from_depth = [&](int count) {
    bench.RewindToDepth();
    return (bench.*test.run)(count);
  };
  absl::Duration least_time;
  if (limits) {
    engine.ObserveLaunches([&](const Step& step, absl::Span<const LaunchTime> launches) {
      least_time += limits->LeastTime(step, launches);
      return absl::OkStatus();
    });
  }
  const absl::Status warm_up = run_from_depth(test.warm_up_tokens).status();
  if (limits) {
    engine.ObserveLaunches({});
    test.limit = test.warm_up_tokens / absl::ToDoubleSeconds(least_time) * command.sequences;
  }
  RETURN_IF_ERROR(warm_up);
  for (int i = 0; i < command.repetitions; ++i) {
    ASSIGN_OR_RETURN(const absl::Duration time, run_from_depth(test.tokens));
    test.speed.Add(test.tokens / absl::ToDoubleSeconds(time) * command.sequences);
  }
  return absl::OkStatus();
}

absl::Status PrintLimits(const CpuLimits& limits) {
  std::string line = absl::StrFormat("limits: memory %.1f GB/s", limits.bytes_per_second() / 1e9);
  for (const auto& [arithmetic, speed] : limits.ops_per_second()) {
    absl::StrAppendFormat(&line, ", %s %.0f Gop/s", cpu::ArithmeticName(arithmetic), speed / 1e9);
  }
  return Print(line + "\n");
}

absl::Status PrintLine(const BenchCommand& command, const Test& test) {
  const std::string share =
      test.limit ? absl::StrFormat(", %.0f%% of the limit", 100 * test.speed.mean() / *test.limit)
                 : "";
  return Print(absl::StrFormat("%-7s %6d tokens x %d at depth %d: %10.2f +/- %.2f tok/s%s\n",
                               test.name, test.tokens, command.sequences, command.depth,
                               test.speed.mean(), test.speed.deviation(), share));
}

absl::Status PrintJson(const BenchCommand& command, const Engine& engine,
                       const std::optional<CpuLimits>& limits, absl::Span<const Test> tests) {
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
    if (limits) json[test.name + "_limit_tok_s"] = test.limit ? Json(*test.limit) : Json();
  }
  if (limits) {
    json["limits"]["memory_bytes_s"] = limits->bytes_per_second();
    for (const auto& [arithmetic, speed] : limits->ops_per_second()) {
      json["limits"][absl::StrCat(cpu::ArithmeticName(arithmetic), "_ops_s")] = speed;
    }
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
  ASSIGN_OR_RETURN(const std::shared_ptr<const PlanFile> file, OpenPlan(plan));
  std::optional<CpuLimits> measured;
  if (limits) {
    ASSIGN_OR_RETURN(CpuLimits own, CpuLimits::Measure(file->plan(), plan.threads));
    if (!json) {
      RETURN_IF_ERROR(PrintLimits(own));
    }
    measured.emplace(std::move(own));
  }
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Engine> engine,
      LoadEngine(file, plan,
                 {.context = context, .sequences = sequences, .max_outputs = sequences}));

  // A GPU records a schedule when it first needs it, and has others from kDeepPosition on.
  const bool turns_deep = file->plan().target != Target::kCpu && depth < kDeepPosition &&
                          depth + generated_tokens > kDeepPosition;
  Test tests[] = {
      {"prefill", &Bench::Prefill, prompt_tokens, /*warm_up_tokens=*/prompt_tokens},
      {"decode", &Bench::Decode, generated_tokens,
       turns_deep ? generated_tokens : std::min(generated_tokens, kQueuedSteps)},
  };
  Bench bench(*this, *engine);
  RETURN_IF_ERROR(bench.Prefill(depth).status());
  for (Test& test : tests) {
    if (test.tokens == 0) continue;
    RETURN_IF_ERROR(Measure(*this, measured, *engine, bench, test));
    if (!json) {
      RETURN_IF_ERROR(PrintLine(*this, test));
    }
  }
  return json ? PrintJson(*this, *engine, measured, tests) : absl::OkStatus();
}

}  // namespace llmc
