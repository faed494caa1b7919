#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "tests/tools/program_test.h"

namespace llmc {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class LlmcTest : public ProgramTest {
 protected:
  json Dump(const std::string& arguments) const {
    return json::parse(Output("llmc dump --format json " + arguments));
  }
};

TEST_F(LlmcTest, CompilingIsDeterministicAndPrintsNoResult) {
  EXPECT_EQ(Output("llmc compile \"$DATA/gpt2.gguf\" --target cpu -o 'mon modèle.bin'"), "");
  Compile("$DATA/gpt2.gguf");
  EXPECT_TRUE(Read("plan.bin") == Read("mon modèle.bin"));
}

TEST_F(LlmcTest, APlanCompilesForAnotherTargetAndSaysTheSame) {
  Output("llmc compile \"$DATA/llama\" --target cpu --weights f32");
  Output("llmc compile plan.bin --target vulkan --weights f32 -o vulkan.bin");
  const std::string flags = " -p 'the quick fox' -n 4 --temp 0 --ignore-eos";
  const Outcome vulkan = Shell("llmrt run vulkan.bin" + flags);
  EXPECT_THAT(vulkan.err, StartsWith("vulkan: "));
  EXPECT_EQ(vulkan.out, Output("llmrt run plan.bin" + flags));
}

TEST_F(LlmcTest, DumpShowsTheFusionsAndThatEachCanBeTurnedOff) {
  const std::string model = "\"$DATA/gpt2\" --target cpu";
  const json fusions = Dump(model)["fusions"];
  for (const char* name : {"bias_activation", "residual_norm", "scale_mask_softmax"}) {
    EXPECT_GT(fusions.value(name, 0), 0) << name;
    EXPECT_EQ(Dump(model + " --disable-pass " + name)["fusions"].value(name, 0), 0) << name;
  }
}

TEST_F(LlmcTest, DumpShowsAPlanAsItShowsItsModel) {
  Compile();
  EXPECT_EQ(Output("llmc dump plan.bin"), Output("llmc dump \"$DATA/llama\" --target cpu"));
  EXPECT_NE(Output("llmc dump plan.bin"), Output("llmc dump plan.bin --stage imported"));
  EXPECT_THAT(Output("llmc dump plan.bin --format dot"), StartsWith("digraph"));
}

TEST_F(LlmcTest, DumpReportsMemoryAndKernels) {
  Compile();
  const json memory = Dump("plan.bin --stage memory");
  EXPECT_GE(memory["arena_bytes"].get<int>(), memory["peak_live_bytes"].get<int>());
  EXPECT_GT(memory["weight_bytes"].get<int>(), 0);
  // Keys and values of 2 heads of 24 in 2 layers, in 16 bits.
  EXPECT_GE(memory["state_bytes_per_token"].get<int>(), 2 * 2 * 24 * 2 * 2);

  const json report = Dump("plan.bin --stage kernels --target cuda --arch sm_90");
  EXPECT_GT(report["decode_launches"].get<int>(), 0);
  ASSERT_FALSE(report["kernels"].empty());
  for (const json& kernel : report["kernels"]) {
    EXPECT_GT(kernel.at("registers").get<int>(), 0) << kernel.at("name");
    EXPECT_TRUE(kernel.contains("spill_bytes"));
  }
}

TEST_F(LlmcTest, ATuningFileSetsTheKnobsThatDumpLists) {
  const std::string kernels = "\"$DATA/sharded\" --target vulkan --stage kernels";
  const json choice = Dump(kernels)["choices"].at(0);
  json tuning = {{"llmc_tuning", 1}, {"target", "vulkan"}, {"device", ""}};
  tuning["tasks"][choice["task"]][choice["knob"]] = choice["values"].at(1);
  Write("tuning.json", tuning.dump());
  const Outcome tuned = Shell("llmc dump --format json --tuning tuning.json " + kernels);
  EXPECT_THAT(tuned.err, HasSubstr("tuning.json applies to 1 of"));
  EXPECT_EQ(json::parse(tuned.out)["choices"][0]["value"], choice["values"][1]);

  ExpectError("llmc compile \"$DATA/llama\" --target cpu --tuning tuning.json", {"'vulkan'"});
  ExpectError("llmc tune \"$DATA/llama\" --target cpu", {"needs a GPU"});
}

TEST_F(LlmcTest, VerifyPassesAPlanAndFindsAChangedWeight) {
  Compile();
  EXPECT_THAT(Output("llmc verify plan.bin"), HasSubstr("matches the reference"));
  std::string plan = Read("plan.bin");
  plan[plan.find_last_not_of('\0')] ^= 1;
  Write("plan.bin", plan);
  ExpectError("llmc verify plan.bin", {"plan.bin"});
}

TEST_F(LlmcTest, APlanKeepsItsPrecisionWhenCompiledAgain) {
  Output("llmc compile \"$DATA/gpt2\" --target cpu --weights f32");
  Output("llmc compile plan.bin --target cpu -o again.bin");
  EXPECT_TRUE(Read("again.bin") == Read("plan.bin"));
}

TEST_F(LlmcTest, TokenizeReadsEveryKindOfModel) {
  Compile();
  for (const char* model : {"\"$DATA/llama\"", "\"$DATA/llama.gguf\"", "plan.bin"}) {
    const std::string command = absl::StrCat("llmc tokenize ", model);
    EXPECT_EQ(Output(command + " -p '!<|endoftext|>#'"), "[1, 0, 3]\n");
    EXPECT_EQ(Output(command + " -p ''"), "[]\n");
    EXPECT_GT(json::parse(Output(command + " -p '<|endoftext|>' --no-parse-special")).size(), 5);
  }
}

}  // namespace
}  // namespace llmc
