// Matmul for few rows, where all that counts is streaming the weights.
#pragma once

#include "codegen/ops/lowering.h"

namespace llmc::simt {

inline constexpr int kMaxMatvecRows = 16;

// Serves the steps of 1 to kMaxMatvecRows rows.
void AddMatvecs(const MatmulTask& task, Lowering& lowering);

}  // namespace llmc::simt
