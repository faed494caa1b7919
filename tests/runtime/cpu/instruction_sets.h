#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "runtime/cpu/kernels/elementwise.h"

namespace llmc::cpu {

// Calls `test` with each instruction set that the kernels are built for and this processor has.
void ForEachInstructionSet(const auto& test) {
  std::set<std::string> tested;
  for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    // The lowest bit is the best target.
    hwy::SetSupportedTargetsForTest(targets);
    if (!tested.insert(InstructionSetName()).second) continue;
    SCOPED_TRACE(InstructionSetName());
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace llmc::cpu
