// The machine code of a cubin, as cuobjdump prints it.
#pragma once

#include <string>
#include <vector>

#include "runtime/plan/plan.h"

namespace llmc {

std::string Disassemble(const Binary& cubin);

// The instructions from each backward branch's target to that branch.
std::vector<std::string> LoopsOf(const std::string& disassembly);

}  // namespace llmc
