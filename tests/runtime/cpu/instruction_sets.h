#pragma once

#include <string_view>

#include "gtest/gtest.h"
#include "runtime/cpu/kernels/instruction_set.h"
#include "tests/support/status.h"

namespace llmc::cpu {

// Calls `test` with each instruction set that the kernels are built for and this processor has.
void ForEachInstructionSet(const auto& test) {
  for (const std::string_view name : InstructionSets()) {
    SCOPED_TRACE(name);
    ASSERT_OK(UseInstructionSet(name));
    test();
  }
  ASSERT_OK(UseInstructionSet(InstructionSets().front()));
}

}  // namespace llmc::cpu
