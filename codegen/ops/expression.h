// Records a task's expression. Prologues, epilogues, maps and softmaxes all come through here.
#pragma once

#include <vector>

#include "codegen/kernel/values.h"
#include "codegen/ops/cells.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// Returns the values of every instruction at the cells, which are at least a pair. The stores
// happen only where `store` holds. `products` has the values of kProduct, matrix by matrix.
std::vector<Floats> Evaluate(const Expression& expression, const Cells& cells, Bool store,
                             const std::vector<Floats>& products = {});

}  // namespace llmc::simt
