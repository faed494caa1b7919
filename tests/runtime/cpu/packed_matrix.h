#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "hwy/aligned_allocator.h"
#include "runtime/cpu/kernels/matmul.h"
#include "weights/tensor.h"

namespace llmc::cpu {

// Drives the matmul microkernels on one thread, with no plan. The matrix has whole panels.
class PackedMatrix {
 public:
  static constexpr int kMaxStripPanels = 16;

  explicit PackedMatrix(const Tensor& tensor, int strip_panels = kGroupPanels);

  // Takes rows of a multiple of 32 columns.
  void SetActivations(absl::Span<const float> rows);
  // Returns products[token][row], which last until the next call.
  const std::vector<float>& Multiply();

  int64_t bytes() const { return layout_.total_bytes(); }

 private:
  WeightLayout layout_;
  int strip_panels_;
  hwy::AlignedVector<uint8_t> weights_;
  hwy::AlignedVector<uint8_t> slabs_;
  Activations activations_{};
  std::vector<float> products_;
};

}  // namespace llmc::cpu
