// One launch serves all segments of a matmul: each takes a range of its blocks.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/kernel/values.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// The columns of the segment's products.
inline int WidthOf(const Segment& segment) { return segment.matrices[0].rows; }

std::vector<Matrix> MatricesOf(const MatmulTask& task);
// The values of coded() among the matrices' forms. The two kinds have pieces of different lengths.
std::vector<bool> KindsOf(const std::vector<Matrix>& matrices);

int CountBlocks(const MatmulTask& task, int columns_per_block);
// Records `body` for each segment, to run in that segment's blocks with the first of their columns.
void InOwnSegment(const MatmulTask& task, int columns_per_block,
                  absl::FunctionRef<void(const Segment&, Int)> body);

}  // namespace llmc::simt
