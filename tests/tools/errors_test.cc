#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/tools/program_test.h"

namespace llmc {
namespace {

using ::testing::HasSubstr;
using ErrorsTest = ProgramTest;

constexpr int kWrongUsage = 2;

TEST_F(ErrorsTest, HelpAndVersionAreResults) {
  EXPECT_THAT(Output("llmc --help"), HasSubstr("compile"));
  EXPECT_THAT(Output("llmrt run --help"), HasSubstr("--logits"));
  EXPECT_THAT(Output("llmrt --version"), testing::MatchesRegex("llmrt [0-9.]+\n"));
}

TEST_F(ErrorsTest, WrongUsage) {
  ExpectError("llmc", {"llmc --help"}, kWrongUsage);
  ExpectError("llmrt walk", {"walk"}, kWrongUsage);
  ExpectError("llmrt run", {"PLAN", "llmrt run --help"}, kWrongUsage);
  ExpectError("llmc compile model --target tpu", {"tpu", "vulkan"}, kWrongUsage);
  ExpectError("llmc compile model --disable-pass nothing", {"nothing"}, kWrongUsage);
  ExpectError("llmrt run plan.bin -p a -f b", {"--prompt", "--file"}, kWrongUsage);
  ExpectError("llmrt run plan.bin --tokens 1,x", {"x is not a token id"}, kWrongUsage);
  ExpectError("llmrt run plan.bin --top-p 1.5", {"--top-p", "0 to 1"}, kWrongUsage);
  ExpectError("llmrt run plan.bin --temp nan", {"--temp"}, kWrongUsage);
  ExpectError("llmrt bench plan.bin -r 0", {"--repetitions"}, kWrongUsage);
  ExpectError("llmrt bench plan.bin -p 0 -n 0", {"nothing to measure"}, kWrongUsage);
  ExpectError("llmc compile \"$DATA/llama\" --arch hopper", {"hopper", "sm_90"}, kWrongUsage);
}

TEST_F(ErrorsTest, AMissingCutOffOrForeignModel) {
  ExpectError("llmc compile absent.gguf", {"absent.gguf"});
  Output("head -c 100000 \"$DATA/llama.gguf\" > cut.gguf");
  ExpectError("llmc compile cut.gguf", {"cut.gguf", "cut off"});
  Write("notes.txt", "This is not a model, though it is long enough to be mistaken for one.");
  ExpectError("llmc compile notes.txt", {"notes.txt"});
  Write("model.gguf", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n");
  ExpectError("llmc compile model.gguf", {"model.gguf", "never downloaded"});
  Output("cp \"$DATA\"/sharded-0000[13]-of-00003.gguf .");
  ExpectError("llmc compile sharded-00001-of-00003.gguf", {"sharded-00002-of-00003.gguf"});
  EXPECT_NE(Shell("test -e plan.bin").status, 0);
}

TEST_F(ErrorsTest, AnUnknownFamilyOrType) {
  CopyModel();
  const std::string config = Read("model/config.json");
  Write("model/config.json", absl::StrReplaceAll(config, {{"\"llama\"", "\"alpaca\""}}));
  ExpectError("llmc compile model", {"alpaca"});

  // A tensor's record holds its name, its rank, two dimensions, and then its type.
  Output("cp \"$DATA/llama.gguf\" .");
  std::string gguf = Read("llama.gguf");
  const std::string name = "blk.0.attn_q.weight";
  gguf[gguf.find(name) + name.size() + 4 + 2 * 8] = 34;
  Write("llama.gguf", gguf);
  ExpectError("llmc compile llama.gguf", {name, "TQ1_0"});
}

TEST_F(ErrorsTest, AMissingCutOffOrForeignPlan) {
  Compile();
  ExpectError("llmrt run absent.bin -p a", {"absent.bin"});
  Output("head -c 100000 plan.bin > cut.bin");
  ExpectError("llmrt run cut.bin -p a", {"cut.bin", "cut off"});
  ExpectError("llmrt run \"$DATA/llama.gguf\" -p a", {"llama.gguf", "llmc compile"});
  ExpectError("llmrt run \"$DATA/llama\" -p a", {"llama"});
}

TEST_F(ErrorsTest, AMissingDriverOrDevice) {
  Output("llmc compile \"$DATA/sharded\" --target cuda --arch sm_80");
  ExpectError("CUDA_VISIBLE_DEVICES= llmrt run plan.bin -p a", {"CUDA"});
  Output("llmc compile \"$DATA/sharded\" --target vulkan");
  ExpectError("VK_DRIVER_FILES=none.json llmrt run plan.bin -p a", {"Vulkan", "driver"});
  ExpectError("llmrt run plan.bin -p a --device 99", {"device 99", "llmrt devices"});
}

TEST_F(ErrorsTest, TooLittleMemory) {
  Compile();
  ExpectError("ulimit -v 2000000; llmrt run plan.bin -p a -c 16000000", {"memory"});
}

TEST_F(ErrorsTest, APromptThatCannotRun) {
  Compile("$DATA/gpt2");
  Write("long.txt", std::string(200, '!'));
  ExpectError("llmrt run plan.bin -f long.txt", {"200 tokens", "128"});
  ExpectError("llmrt run plan.bin --tokens 1,2,3 -c 2", {"3 tokens", "holds 2"});
  ExpectError("llmrt run plan.bin -f long.txt -c 256", {"128", "256"});
  ExpectError("llmrt run plan.bin --tokens 1,301", {"301", "0 to 300"});
  ExpectError("llmrt run plan.bin -f absent.txt", {"absent.txt"});
  ExpectError("yes the | head -c 20000000 | llmrt run plan.bin", {"first 8 MiB", "holds 128"});
  ExpectError("llmrt run plan.bin -f ''", {"cannot open"});
  ExpectError("llmrt run plan.bin -f .", {"directory"});
  Write("wide.txt", std::string_view("\xFF\xFEh\0i\0", 6));
  ExpectError("llmrt run plan.bin -f wide.txt", {"wide.txt", "UTF-16"});
}

TEST_F(ErrorsTest, AResultThatCannotBeWritten) {
  Compile();
  ExpectError("llmc dump plan.bin > /dev/full", {"standard output"});
  ExpectError("llmrt run plan.bin -p a --logits absent/out.npy", {"absent/out.npy"});
  ExpectError("llmrt run plan.bin -p a --logits ''", {"cannot write"});
  ExpectError("llmrt run plan.bin -p a --logits ./plan.bin", {"is an input"});
  Write("model.gguf", "weights");
  ExpectError("llmrt run plan.bin -p a --logits model.gguf", {"a model's file"});
  ExpectError("llmc compile plan.bin -o model.gguf", {"a model's file"});
  ExpectError("llmc compile plan.bin -o ./plan.bin", {"is an input"});
}

TEST_F(ErrorsTest, AFailedCompileLeavesThePlanUntouched) {
  Write("plan.bin", "the old plan");
  ExpectError("llmc compile absent.gguf", {"absent.gguf"});
  ExpectError("ulimit -f 200; llmc compile \"$DATA/llama\" --target cpu", {"plan.bin"});
  EXPECT_EQ(Read("plan.bin"), "the old plan");
  EXPECT_EQ(Output("ls"), "plan.bin\n");
}

TEST_F(ErrorsTest, AKilledCompileLeavesTheOldPlanOrTheWholeNewOne) {
  Compile();
  const std::string whole = Read("plan.bin");
  int kills = 0;
  for (int milliseconds = 1; milliseconds < 60'000; milliseconds += 1 + milliseconds / 4, ++kills) {
    Write("plan.bin", "the old plan");
    Shell(absl::StrCat("timeout -s KILL ", milliseconds / 1e3,
                       " llmc compile \"$DATA/llama\" --target cpu"));
    if (Read("plan.bin") != "the old plan") break;
  }
  EXPECT_GT(kills, 0);
  EXPECT_TRUE(Read("plan.bin") == whole);
}

}  // namespace
}  // namespace llmc
