#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "hwy/aligned_allocator.h"
#include "runtime/cpu/kernels/matmul.h"
#include "weights/tensor.h"

namespace llmc::cpu {

// Drives the matmul microkernels on one thread, with no plan. The matrix has whole strips.
class PackedMatrix {
 public:
  explicit PackedMatrix(const Tensor& tensor);

  // Takes rows of a multiple of 32 columns.
  void SetActivations(absl::Span<const float> rows);
  // Returns products[token][row], which last until the next call.
  const std::vector<float>& Multiply();

  int64_t bytes() const { return layout_.total_bytes(); }

 private:
  WeightLayout layout_;
  hwy::AlignedVector<uint8_t> weights_;
  hwy::AlignedVector<uint8_t> slabs_;
  Activations activations_{};
  std::vector<float> products_;
};

}  // namespace llmc::cpu
