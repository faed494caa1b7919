#include "tests/tools/program_test.h"

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace llmc {

Outcome ProgramTest::Shell(const std::string& command) const {
  const std::string script = absl::Substitute(
      "cd '$0' && export PATH='$1':\"$$PATH\" DATA='$2' && exec </dev/null >'$3' 2>'$4' || exit\n",
      directory_.path().string(), LLMC_PROGRAM_DIR, SourcePath("tests/data"), streams_ / "out",
      streams_ / "err");
  // NOLINTNEXTLINE(bugprone-command-processor): users run these programs from a shell.
  const int status = std::system(absl::StrCat(script, command).c_str());
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = ReadFile(streams_ / "out"),
          .err = ReadFile(streams_ / "err")};
}

std::string ProgramTest::Output(const std::string& command) const {
  const Outcome outcome = Shell(command);
  EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.err;
  return outcome.out;
}

void ProgramTest::ExpectError(const std::string& command, const std::vector<std::string>& texts,
                              int status) const {
  SCOPED_TRACE(command);
  const Outcome outcome = Shell(command);
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::ContainsRegex("^(llmc|llmrt): error: "));
  EXPECT_LE(std::ranges::count(outcome.err, '\n'), 2) << outcome.err;
  for (const std::string& text : texts) EXPECT_THAT(outcome.err, testing::HasSubstr(text));
}

void ProgramTest::Compile(const std::string& model) const {
  Output(absl::StrCat("llmc compile \"", model, "\" --target cpu"));
}

void ProgramTest::CopyModel(const std::string& name) const {
  Output(absl::StrCat("cp -r \"$DATA/", name, "\" model"));
}

}  // namespace llmc
