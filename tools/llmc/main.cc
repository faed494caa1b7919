#include "passes/pipeline.h"
#include "tools/command_line.h"
#include "tools/llmc/commands.h"

namespace llmc {
namespace {

void AddModel(CLI::App& command, std::string& model) {
  AddInput(command, "MODEL", model, "A GGUF file, a Hugging Face folder or a plan");
}

void AddTargetAndWeights(CLI::App& command, CompileFlags& flags) {
  command
      .add_option("--target", flags.target, "What the plan runs on; auto is the best device here")
      ->check(CLI::IsMember({"auto", "cuda", "vulkan", "cpu"}));
  command.add_option("--weights", flags.weights, "The type of matrices; auto narrows only F32")
      ->check(CLI::IsMember({"auto", "f32", "f16", "bf16"}));
}

void AddCompileFlags(CLI::App& command, CompileFlags& flags) {
  AddTargetAndWeights(command, flags);
  command.add_option("--arch", flags.architectures, "CUDA architectures, as in sm_80,sm_90")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddString(command, "--tuning", flags.tuning, "A file from `llmc tune`")->type_name("FILE");
  command.add_option("--disable-pass", flags.disabled_passes, "Turn a pass off")
      ->check(CLI::IsMember(passes::PassNames()))
      ->allow_extra_args(false);
}

void Declare(CLI::App& command, CompileCommand& compile) {
  AddModel(command, compile.model);
  command.add_option("-o,--output", compile.output, "The plan to write")->capture_default_str();
  AddCompileFlags(command, compile.flags);
}

void Declare(CLI::App& command, DumpCommand& dump) {
  AddModel(command, dump.model);
  command.add_option("--stage", dump.stage, "What to show")
      ->check(CLI::IsMember({"imported", "fused", "memory", "kernels"}))
      ->capture_default_str();
  command.add_option("--format", dump.format)
      ->check(CLI::IsMember({"text", "json", "dot"}))
      ->capture_default_str();
  command.add_option("--kernel", dump.kernel, "Show one kernel's CUDA C++ or SPIR-V");
  command.add_option("-c,--ctx-size", dump.context, "The context to plan memory for")
      ->check(CLI::NonNegativeNumber);
  AddCompileFlags(command, dump.flags);
}

void Declare(CLI::App& command, TuneCommand& tune) {
  AddModel(command, tune.model);
  command.add_option("-o,--output", tune.output, "The file to write")->capture_default_str();
  AddTargetAndWeights(command, tune.flags);
  AddDeviceOption(command, tune.device);
  AddNumber(command, "-c,--ctx-size", tune.context, 0, 1 << 24,
            "Time only steps that fit in this many tokens");
  AddNumber(command, "-r,--repetitions", tune.repetitions, 1, 1000, "Timed runs of each step")
      ->capture_default_str();
}

void Declare(CLI::App& command, VerifyCommand& verify) {
  AddInput(command, "PLAN", verify.plan, "A plan from `llmc compile`");
  AddDeviceOptions(command, verify.device, verify.threads);
}

void Declare(CLI::App& command, TokenizeCommand& tokenize) {
  AddModel(command, tokenize.model);
  AddPromptOptions(command, tokenize.text);
  command.add_flag("--no-bos", tokenize.no_bos, "Add no BOS or EOS token");
  command.add_flag("--no-parse-special", tokenize.no_parse_special, "Read control tokens as text");
}

int Main(int argc, char** argv) {
  CommandLine line("llmc", "Compiles transformer models into plans that llmrt runs.");
  const auto add = [&](const char* name, const char* description, auto& command) {
    Declare(line.Add(name, description, command), command);
  };
  CompileCommand compile;
  DumpCommand dump;
  TuneCommand tune;
  VerifyCommand verify;
  TokenizeCommand tokenize;
  add("compile", "Compile a model into a plan", compile);
  add("dump", "Show a model's graph, memory plan or kernels", dump);
  add("tune", "Find the fastest kernels for a model on a GPU", tune);
  add("verify", "Run a plan beside the reference, and name the first op that differs", verify);
  add("tokenize", "Print the token ids of a text", tokenize);
  return line.Run(argc, argv);
}

}  // namespace
}  // namespace llmc

int main(int argc, char** argv) { return llmc::Main(argc, argv); }
