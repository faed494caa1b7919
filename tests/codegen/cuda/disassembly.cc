#include "tests/codegen/cuda/disassembly.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "tests/support/files.h"

namespace llmc {

std::string Disassemble(const Binary& cubin) {
  const ScratchDirectory directory;
  WriteFile(directory / "kernel.cubin", std::string(cubin.code.begin(), cubin.code.end()));
  const std::string command = absl::StrCat("'" LLMC_CUOBJDUMP "' -sass '",
                                           directory / "kernel.cubin", "' >'", directory / "sass'");
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  return ReadFile(directory / "sass");
}

// An instruction's line starts with its address, as in "/*0f30*/", and a branch's has "BRA 0xf30
// ;".
std::vector<std::string> LoopsOf(const std::string& disassembly) {
  std::vector<std::string> loops;
  for (size_t branch = 0; (branch = disassembly.find(" BRA", branch + 1)) != std::string::npos;) {
    const int address =
        std::stoi(disassembly.substr(disassembly.find("0x", branch), 10), nullptr, 16);
    const size_t target = disassembly.find(absl::StrFormat("/*%04x*/", address));
    if (target < disassembly.rfind('\n', branch))
      loops.push_back(disassembly.substr(target, branch - target));
  }
  return loops;
}

}  // namespace llmc
