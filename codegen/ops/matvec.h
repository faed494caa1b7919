// Matmul for few rows, where all that counts is streaming the weights.
#pragma once

#include "codegen/ops/lowering.h"

namespace llmc::simt {

// Serves the steps of 1 to `max_rows` rows, at most 16.
void AddMatvecs(const MatmulTask& task, int max_rows, Lowering& lowering);

}  // namespace llmc::simt
