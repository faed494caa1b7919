// The CPU runs tasks as they are, so its back end only declares their scratch.
#pragma once

#include <memory>

#include "codegen/backend.h"

namespace llmc {

std::unique_ptr<Backend> MakeCpuBackend();

}  // namespace llmc
