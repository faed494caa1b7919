#include <algorithm>
#include <cmath>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"
#include "runtime/cpu/kernels/instruction_set.h"
#include "tests/frontend/fixtures.h"
#include "tests/tools/program_test.h"

namespace llmc {
namespace {

using nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using Ids = std::vector<int32_t>;

constexpr int kVocabulary = 301;
constexpr char kGreedy[] = " --temp 0 --ignore-eos";

std::string TokensFlag(absl::Span<const int32_t> ids) {
  return " --tokens " + absl::StrJoin(ids, ",");
}

class LlmrtTest : public ProgramTest {
 protected:
  void SetUp() override { Compile(); }

  json Generate(const std::string& flags) const {
    return json::parse(Output("llmrt run plan.bin --json " + flags));
  }

  std::vector<float> ReadLogits(size_t rows) const {
    const std::string file = Read("logits.npy");
    const size_t start = file.find('\n') + 1;
    EXPECT_THAT(file.substr(0, start), HasSubstr(absl::StrCat("(", rows, ", ", kVocabulary, ")")));
    std::vector<float> logits(rows * kVocabulary);
    EXPECT_EQ(file.size() - start, logits.size() * sizeof(float));
    file.copy(reinterpret_cast<char*>(logits.data()), logits.size() * sizeof(float), start);
    return logits;
  }
};

TEST_F(LlmrtTest, LogitsMatchTransformersFromEveryContainer) {
  for (const auto& [model, path] : {std::pair{"llama", "llama.gguf"},
                                    {"gpt2", "gpt2"},
                                    {"sharded", "sharded-00002-of-00003.gguf"}}) {
    Output(absl::StrCat("llmc compile \"$DATA/", path, "\" --target cpu --weights f32"));
    const ExpectedLogits expected(model);
    EXPECT_EQ(Generate("-n 0 --logits logits.npy" + TokensFlag(expected.tokens()))["text"], "");
    EXPECT_LT(expected.WorstError(ReadLogits(expected.tokens().size())), 0.01) << path;
  }
}

TEST_F(LlmrtTest, LogitsHaveARowForEveryTokenButTheLastAndChangeNothing) {
  const Ids prompt(600, 65);  // More than one step.
  const std::string flags = absl::StrCat("-c 700 -n 5", kGreedy, TokensFlag(prompt));
  const Ids tokens = Generate(flags + " --logits logits.npy")["tokens"];
  const std::vector<float> logits = ReadLogits(604);
  ASSERT_EQ(tokens.size(), 5);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const auto row = absl::MakeSpan(logits).subspan((599 + i) * kVocabulary, kVocabulary);
    EXPECT_EQ(tokens[i], std::ranges::max_element(row) - row.begin());
  }
  EXPECT_EQ(Generate(flags)["tokens"].get<Ids>(), tokens);
}

// A random model's bytes are mostly not UTF-8, and parsing the JSON checks that its text is.
TEST_F(LlmrtTest, StreamsTheTextThatJsonGives) {
  const std::string flags = "-p 'the fox' --raw -n 60 --seed 3 --ignore-eos";
  const json reply = Generate(flags);
  EXPECT_THAT(reply["text"].get<std::string>(), HasSubstr("\uFFFD"));
  EXPECT_EQ(reply["prompt_tokens"], json::parse(Output("llmc tokenize plan.bin -p 'the fox'")));
  EXPECT_EQ(reply["finish_reason"], "length");
  EXPECT_GT(reply["timings"]["decode_tok_s"].get<double>(), 0);

  const Outcome streamed = Shell("llmrt run plan.bin " + flags);
  EXPECT_EQ(streamed.out, reply["text"].get<std::string>());
  EXPECT_THAT(streamed.err, ContainsRegex("context 256.*tok/s"));
}

TEST_F(LlmrtTest, ThePromptMayComeFromAnywhereAsPeopleSaveIt) {
  Write("ré sumé.txt", "\uFEFFthe fox\r\nthe dog");
  const json ids = Generate("-n 0 -p 'the fox\nthe dog'")["prompt_tokens"];
  for (const char* source : {"-f 'ré sumé.txt'", "< 'ré sumé.txt'", "-f - < 'ré sumé.txt'"}) {
    EXPECT_EQ(Generate(absl::StrCat("-n 0 ", source))["prompt_tokens"], ids) << source;
  }
  EXPECT_EQ(Generate("-n 0 --tokens \"$(llmc tokenize plan.bin -f ré*)\"")["prompt_tokens"], ids);
  EXPECT_EQ(Generate("-n 0 -p '--json [1,2]'")["prompt_tokens"],
            json::parse(Output("printf %s '--json [1,2]' | llmc tokenize plan.bin")));
}

TEST_F(LlmrtTest, AnEmptyPromptStartsFromBosIfThereIsOne) {
  ExpectError("llmrt run plan.bin -p ''", {"the prompt is empty"});
  Compile("$DATA/llama.gguf");
  EXPECT_EQ(Generate("-n 1")["prompt_tokens"].get<Ids>(), Ids{0});
}

TEST_F(LlmrtTest, TheSeedIsRandomUnlessGivenAndIsReported) {
  const std::string flags = "-p the -n 30 --ignore-eos --temp 2";
  const json first = Generate(flags);
  EXPECT_NE(Generate(flags)["tokens"], first["tokens"]);
  EXPECT_EQ(Generate(flags + " --seed " + first["seed"].dump())["tokens"], first["tokens"]);
}

TEST_F(LlmrtTest, SamplingComesFromTheFlagsThenTheModelThenTheDefaults) {
  const std::string flags = "-p the -n 60 --ignore-eos --seed 1";
  const json tokens = Generate(flags)["tokens"];
  EXPECT_EQ(Generate(flags + " --temp 0.6 --top-p 0.9 --top-k 40 --min-p 0.05")["tokens"], tokens);
  for (const char* change :
       {" --temp 0.8", " --top-p 0.5", " --top-k 2", " --min-p 0.6", " --repeat-penalty 3"}) {
    EXPECT_NE(Generate(flags + change)["tokens"], tokens) << change;
  }
}

TEST_F(LlmrtTest, StopsAtAnyEndTokenOfTheModel) {
  const Ids tokens = Generate(absl::StrCat("-p the -n 8", kGreedy))["tokens"];
  const auto end = std::ranges::find(tokens, tokens[4]);
  const json before = Generate(absl::StrCat("-p the -n ", end - tokens.begin(), kGreedy));
  CopyModel();
  Write("model/generation_config.json", json{{"eos_token_id", {0, *end}}}.dump());
  Compile("model");
  const json reply = Generate("-p the --temp 0");
  EXPECT_EQ(reply["tokens"].get<Ids>(), Ids(tokens.begin(), end + 1));
  EXPECT_EQ(reply["text"], before["text"]);
  EXPECT_EQ(reply["finish_reason"], "stop");
}

TEST_F(LlmrtTest, StopsBeforeAStopString) {
  const std::string flags = "-p the -n 200 --seed 1 --ignore-eos";
  const std::string text = Generate(flags)["text"];
  const size_t letter = text.find_first_of("abcdefghijklmnopqrstuvwxyz");
  ASSERT_NE(letter, std::string::npos);
  const json reply = Generate(flags + " --stop " + text[letter] + " --stop 'never said'");
  EXPECT_EQ(reply["text"], text.substr(0, letter));
  EXPECT_EQ(reply["finish_reason"], "stop");
  for (const char* option : {" --stop ", " --stop="}) {
    EXPECT_EQ(Generate(flags + option + "'[" + text[letter] + "]'")["text"], text);
  }
}

TEST_F(LlmrtTest, BracketsInAPromptAreText) {
  Write("prompt.txt", "[[11]]");
  EXPECT_EQ(Generate("-n 0 -p '[[11]]'")["prompt_tokens"],
            Generate("-n 0 -f prompt.txt")["prompt_tokens"]);
}

TEST_F(LlmrtTest, RunsToTheEndOfTheContext) {
  EXPECT_EQ(Generate("--tokens 1,2,3 --ignore-eos")["tokens"].size(), 253);
  EXPECT_EQ(Generate("--tokens 1,2,3 -c 3")["finish_reason"], "length");
  EXPECT_THAT(Shell("llmrt run plan.bin --tokens 1,2,3 -c 10 --ignore-eos").err,
              HasSubstr("the context of 10 tokens is full"));
}

TEST_F(LlmrtTest, APlanWithNoTokenizerTakesAndGivesIds) {
  const std::string flags = absl::StrCat("--tokens 1,2,3 -n 4", kGreedy);
  const Ids tokens = Generate(flags)["tokens"];
  CopyModel();
  Output("rm model/tokenizer.json");
  Compile("model");
  EXPECT_EQ(Output("llmrt run plan.bin " + flags), absl::StrJoin(tokens, ","));
  ExpectError("llmrt run plan.bin -p hello", {"no tokenizer", "--tokens"});
  ExpectError("llmrt perplexity plan.bin -p hello", {"no tokenizer"});
}

TEST_F(LlmrtTest, AClosedPipeOrAnInterruptEndsItQuietlyAndLeavesNoLogits) {
  const std::string endless = "llmrt run plan.bin -p the -c 1000000 --ignore-eos --logits out.npy";
  const Outcome piped = Shell(endless + " | head -c 10");
  EXPECT_EQ(piped.out.size(), 10);
  EXPECT_THAT(piped.err, Not(HasSubstr("error")));
  EXPECT_EQ(Shell("timeout --preserve-status -s INT 0.2 " + endless).status, 128 + SIGINT);
  EXPECT_EQ(Output("ls"), "plan.bin\n");
}

TEST_F(LlmrtTest, TakesLlamaCppsSpellings) {
  EXPECT_EQ(
      Output("llmrt run -m plan.bin --prompt the --n-predict 9 --ctx-size 64 --threads 1 -s 5"),
      Output("llmrt run plan.bin -p the -n 9 -c 64 -t 1 --seed 5"));
}

TEST_F(LlmrtTest, BenchSizesTheContextToItsTests) {
  const Outcome outcome = Shell("llmrt bench plan.bin -p 200 -n 4 -d 30 --parallel 3 -r 2 --json");
  EXPECT_THAT(outcome.err, HasSubstr("context 230"));
  const json speeds = json::parse(outcome.out);
  EXPECT_GT(speeds["prefill_tok_s"].get<double>(), 0);
  EXPECT_GT(speeds["decode_tok_s"].get<double>(), 0);
  EXPECT_THAT(Output("llmrt bench plan.bin -p 0 -n 2"), MatchesRegex("decode [^\n]* tok/s\n"));
  ExpectError("llmrt bench plan.bin -c 100", {"512", "100"});
}

TEST_F(LlmrtTest, BenchComparesWithTheLimitsThatItMeasures) {
  const json result = json::parse(Output("llmrt bench plan.bin -p 500 -n 0 -r 1 --limits --json"));
  EXPECT_TRUE(result["decode_limit_tok_s"].is_null());
  const json config = json::parse(Output("cat $DATA/llama/config.json"));
  const double width = config["hidden_size"];
  const double heads = config["num_attention_heads"];
  const double head_size = config.value("head_dim", width / heads);
  const double projections =
      width * head_size * (heads + 2 * double{config["num_key_value_heads"]});
  const double rest = width * (heads * head_size + 3 * double{config["intermediate_size"]});
  // The last layer takes only one token past its attention.
  const double layers = config["num_hidden_layers"];
  const double ops = 2 * (layers * projections + (layers - 1) * rest);
  json speeds = result["limits"];
  const double bytes_a_second = speeds["memory_bytes_s"];
  speeds.erase("memory_bytes_s");
  ASSERT_EQ(speeds.size(), 1);
  const double multiplying = ops / speeds.front().get<double>();
  // A token moves fewer floats than this.
  const double moving = sizeof(float) * layers * 32 * width / bytes_a_second;
  const double seconds = 1 / result["prefill_limit_tok_s"].get<double>();
  EXPECT_GE(seconds, multiplying);
  EXPECT_LE(seconds, std::max(1.02 * multiplying, moving));
}

TEST_F(LlmrtTest, TakesAnyInstructionSetThatTheProcessorHas) {
  const std::string_view plainest = cpu::InstructionSets().back();
  const std::string flags = "-p Hello -n 4 --temp 0";
  EXPECT_EQ(Generate(absl::StrCat(flags, " --instruction-set ", plainest))["tokens"],
            Generate(flags)["tokens"]);
  ExpectError("llmrt run plan.bin -p a --instruction-set mmx", {"mmx", std::string(plainest)});
}

TEST_F(LlmrtTest, PerplexityScoresTheSecondHalfOfEachWholeChunk) {
  constexpr int kContext = 9;
  const std::string text = " -p 'Two chunks, and a bit more!'";
  const Ids ids = Generate("-n 0" + text)["prompt_tokens"];
  ASSERT_EQ(ids.size() / kContext, 2);
  double surprise = 0;
  for (const int start : {0, kContext}) {
    const auto chunk = absl::MakeConstSpan(ids).subspan(start, kContext);
    Generate("-n 0 --logits logits.npy" + TokensFlag(chunk));
    const std::vector<float> logits = ReadLogits(kContext);
    for (const int position : {4, 5, 6, 7}) {
      const auto row = absl::MakeSpan(logits).subspan(position * kVocabulary, kVocabulary);
      double total = 0;
      for (const float logit : row) total += std::exp(logit);
      surprise += std::log(total) - row[chunk[position + 1]];
    }
  }
  const std::string result = Output("llmrt perplexity plan.bin -c 9" + text);
  ASSERT_THAT(result, MatchesRegex("PPL = [0-9.]+ \\+/- [0-9.]+\n"));
  EXPECT_NEAR(std::log(std::stod(result.substr(6))), surprise / 8, 0.01);
  ExpectError("llmrt perplexity plan.bin" + text, {absl::StrCat(ids.size(), " tokens"), "256"});
}

TEST_F(LlmrtTest, DevicesListsEveryTargetAndWhyOneIsUnavailable) {
  EXPECT_THAT(Output("CUDA_VISIBLE_DEVICES= VK_DRIVER_FILES=none.json llmrt devices"),
              MatchesRegex("cpu +0 .+\ncuda +- +unavailable: .+\nvulkan +- +unavailable: .+\n"));
}

}  // namespace
}  // namespace llmc
