#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/files.h"

namespace llmc {

struct Outcome {
  int status;  // As a shell reports it.
  std::string out;
  std::string err;
};

// Runs shell commands in a directory of its own, with llmc and llmrt on the PATH, tests/data in
// $DATA, and nothing on standard input.
class ProgramTest : public testing::Test {
 protected:
  Outcome Shell(const std::string& command) const;

  // Expects success, and returns standard output.
  std::string Output(const std::string& command) const;

  // Expects this exit status, no result, and an error of a line or two that holds all of `texts`.
  void ExpectError(const std::string& command, const std::vector<std::string>& texts,
                   int status = 1) const;

  // Makes plan.bin for the CPU.
  void Compile(const std::string& model = "$DATA/llama") const;

  // Copies a folder of tests/data to model/, to be changed.
  void CopyModel(const std::string& name = "llama") const;

  std::string Read(std::string_view name) const { return ReadFile(directory_ / name); }
  void Write(std::string_view name, std::string_view text) const {
    WriteFile(directory_ / name, text);
  }

 private:
  ScratchDirectory directory_;
  ScratchDirectory streams_;
};

}  // namespace llmc
