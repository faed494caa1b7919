#include "runtime/cpu/scratch.h"

#include "absl/algorithm/container.h"
#include "base/status.h"

namespace llmc::cpu {

absl::Status CheckTask(const Task& task) {
  const MatmulTask* matmul = task.AsMatmulTask();
  if (matmul == nullptr) return absl::OkStatus();
  for (const WeightForm& form : FormsOf(*matmul)) {
    if (!absl::c_linear_search(kForms, form)) {
      return Unsupported("the CPU has no kernel for the weight form ", FormName(form));
    }
  }
  for (const Segment& segment : matmul->segments) {
    if (segment.matrices.size() > kMaxSegmentMatrices) {
      return Unsupported("the CPU joins at most ", kMaxSegmentMatrices, " products in an epilogue");
    }
  }
  return absl::OkStatus();
}

FormList FormsOf(const MatmulTask& task) {
  FormList forms;
  for (const Segment& segment : task.segments) {
    for (const Matrix& matrix : segment.matrices) {
      if (!absl::c_linear_search(forms, matrix.form)) forms.push_back(matrix.form);
    }
  }
  return forms;
}

}  // namespace llmc::cpu
