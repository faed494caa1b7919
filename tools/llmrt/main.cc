#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "runtime/plan/step.h"
#include "tools/command_line.h"
#include "tools/llmrt/commands.h"

namespace llmc {
namespace {

constexpr int kMaxTokens = 1 << 24;

std::vector<int32_t> ParseTokens(const std::string& list) {
  std::vector<int32_t> tokens;
  // Brackets and spaces are allowed, so that what `llmc tokenize` prints can be given back.
  for (const std::string_view id :
       absl::StrSplit(list, absl::ByAnyChar("[], \n"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(id, &tokens.emplace_back())) {
      throw CLI::ValidationError("--tokens", absl::StrCat(id, " is not a token id"));
    }
  }
  if (tokens.empty()) throw CLI::ValidationError("--tokens", "at least one id is needed");
  return tokens;
}

void AddPlanFlags(CLI::App& command, PlanFlags& flags, const std::string& default_context) {
  AddInput(command, "PLAN", flags.path, "A plan from `llmc compile`");
  AddDeviceOptions(command, flags.device, flags.threads);
  AddNumber(command, "-c,--ctx-size", flags.context, 0, kMaxTokens,
            "The context in tokens; by default " + default_context);
  command.add_flag("--dependent-launch,!--no-dependent-launch", flags.dependent_launch,
                   "Start each CUDA kernel while those before it still run; needs sm_90 or later");
  AddString(command, "--instruction-set", flags.instruction_set,
            "Use the CPU's kernels for this, such as avx2; by default the best")
      ->type_name("NAME");
}

void AddSamplingFlags(CLI::App& command, SamplingDefaults& sampling, int64_t& seed) {
  AddNumber(command, "--temp,--temperature", sampling.temperature, 0, 1000,
            "0 takes the likeliest token");
  AddNumber(command, "--top-k", sampling.top_k, -1, kMaxTokens,
            "Keep this many of the likeliest tokens; 0 keeps all");
  AddNumber(command, "--top-p", sampling.top_p, 0, 1,
            "Keep the likeliest tokens that add up to this probability");
  AddNumber(command, "--min-p", sampling.min_p, 0, 1,
            "Drop tokens less likely than this share of the likeliest");
  AddNumber(command, "--repeat-penalty", sampling.repeat_penalty, 0.001, 1000,
            "Penalize the last 64 tokens; 1 does not");
  command.add_option("-s,--seed", seed, "Makes a run repeatable; by default random");
}

void Declare(CLI::App& command, RunCommand& run) {
  AddPlanFlags(command, run.plan, "the model's own, lowered to what fits in memory");
  AddPromptOptions(command, run.prompt);
  command
      .add_option_function<std::string>(
          "--tokens", [&run](const std::string& list) { run.tokens = ParseTokens(list); },
          "The prompt as token ids")
      ->type_name("1,2,3")
      ->excludes("--prompt", "--file");
  command.add_flag("--raw,--no-conversation",
                   "Send the prompt as it is, which is also the default");
  AddNumber(command, "-n,--predict,--n-predict", run.max_tokens, -2, kMaxTokens,
            "The most tokens to generate; by default no limit");
  AddSamplingFlags(command, run.sampling, run.seed);
  command
      .add_option_function<std::string>(
          "--stop,-r,--reverse-prompt",
          [&run](const std::string& text) { run.stops.push_back(text); },
          "Stop before this text; may repeat")
      ->trigger_on_parse();
  command.add_flag("--ignore-eos", run.ignore_eos, "Go on past end tokens");
  command.add_flag("--json", run.json, "Print one JSON object instead of streaming text");
  AddString(command, "--logits", run.logits_path, "Write every token's logits to a NumPy file")
      ->type_name("FILE");
  AddString(command, "--profile", run.profile_path, "Time every kernel, and write a Perfetto trace")
      ->type_name("FILE");
}

void Declare(CLI::App& command, BenchCommand& bench) {
  AddPlanFlags(command, bench.plan, "what the tests need");
  AddNumber(command, "-p,--n-prompt", bench.prompt_tokens, 0, kMaxTokens,
            "Tokens to prefill; 0 skips the test")
      ->capture_default_str();
  AddNumber(command, "-n,--n-gen", bench.generated_tokens, 0, kMaxTokens,
            "Tokens to decode; 0 skips the test")
      ->capture_default_str();
  AddNumber(command, "-d,--n-depth", bench.depth, 0, kMaxTokens,
            "Tokens in the context before each test");
  AddNumber(command, "--parallel", bench.sequences, 1, kMaxStepTokens,
            "Sequences that run side by side");
  AddNumber(command, "-r,--repetitions", bench.repetitions, 1, 1'000'000, "Runs of each test")
      ->capture_default_str();
  command.add_flag("--limits", bench.limits, "Measure the CPU's limits, and compare with them");
  command.add_flag("--json", bench.json, "Print one JSON object");
}

void Declare(CLI::App& command, PerplexityCommand& perplexity) {
  AddPlanFlags(command, perplexity.plan, "512; it is the length of a chunk");
  AddPromptOptions(command, perplexity.text);
  AddNumber(command, "--chunks", perplexity.max_chunks, -1, kMaxTokens,
            "The most chunks to score; by default all");
}

int Main(int argc, char** argv) {
  CommandLine line("llmrt", "Runs the plans that llmc compiles.");
  RunCommand run;
  BenchCommand bench;
  PerplexityCommand perplexity;
  DevicesCommand devices;
  Declare(line.Add("run", "Generate text", run), run);
  Declare(line.Add("bench", "Measure the speed of prefill and decode", bench), bench);
  Declare(line.Add("perplexity", "Measure how well a text is predicted", perplexity), perplexity);
  line.Add("devices", "List the devices of every target", devices);
  return line.Run(argc, argv);
}

}  // namespace
}  // namespace llmc

int main(int argc, char** argv) { return llmc::Main(argc, argv); }
