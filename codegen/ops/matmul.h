// The forms of a MatmulTask, each for a range of row counts. matmul.cc chooses among them.
#pragma once

#include <map>

#include "codegen/ops/activations.h"
#include "codegen/ops/lowering.h"

namespace llmc::simt {

// The input in each encoding that the task's matrices need.
using ActivationsByEncoding = std::map<Encoding, Activations>;

// What a kernel multiplies weights of this form by. Dense weights never meet int8.
inline Encoding PieceEncoding(const WeightForm& form) {
  return form.coded() ? Encoding::kCodes : Encoding::kF32;
}

// One row in one launch: every block runs the prologue for itself.
void AddFusedMatvec(const MatmulTask& task, Lowering& lowering);
// A handful of rows. The weights are streamed once for every eight.
void AddMatvec(const MatmulTask& task, const ActivationsByEncoding& input, StepRange range,
               Lowering& lowering);
void AddTiledMatmul(const MatmulTask& task, const ActivationsByEncoding& input, StepRange range,
                    Lowering& lowering);

// What a GemmCall multiplies weights of this form in. Coded weights are expanded first.
inline Encoding GemmEncoding(const WeightForm& form) {
  return form.coded() ? Encoding::kF16 : form.encoding;
}

void AddGemms(const MatmulTask& task, const ActivationsByEncoding& input, StepRange range,
              Lowering& lowering);

}  // namespace llmc::simt
