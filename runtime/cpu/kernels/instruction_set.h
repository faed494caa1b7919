// Which instruction set the microkernels use. By default it is the best that the processor has.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace llmc::cpu {

// Those that the kernels are built for and the processor has, from the best.
const std::vector<std::string_view>& InstructionSets();

std::string_view InstructionSetInUse();

// It applies to the whole process, in which no kernel may be running.
absl::Status UseInstructionSet(std::string_view name);

}  // namespace llmc::cpu
