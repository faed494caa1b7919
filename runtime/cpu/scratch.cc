#include "runtime/cpu/scratch.h"

#include "absl/algorithm/container.h"
#include "base/status.h"

namespace llmc::cpu {

absl::Status CheckTask(const Task& task) {
  const MatmulTask* matmul = task.AsMatmulTask();
  if (matmul == nullptr) return absl::OkStatus();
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
      const WeightForm form = KernelFormOf(matrix.form);
      if (!absl::c_linear_search(forms, form)) forms.push_back(form);
    }
  }
  return forms;
}

}  // namespace llmc::cpu
