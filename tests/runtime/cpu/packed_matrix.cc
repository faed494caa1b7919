#include "tests/runtime/cpu/packed_matrix.h"

#include <algorithm>

#include "runtime/cpu/forms.h"
#include "weights/packing.h"

namespace llmc::cpu {

PackedMatrix::PackedMatrix(const Tensor& tensor)
    : layout_(tensor.form, WeightOrder::kLanes, tensor.rows, tensor.columns),
      weights_(layout_.total_bytes()) {
  PackPanels(tensor, layout_, 0, absl::MakeSpan(weights_));
}

void PackedMatrix::SetActivations(absl::Span<const float> rows) {
  const int columns = layout_.columns;
  const int tokens = rows.size() / columns;
  slabs_.resize(tokens * SlabRowBytes(layout_.form, columns));
  products_.resize(tokens * layout_.rows);
  activations_ = {slabs_.data(), tokens, columns};
  for (int token = 0; token < tokens; ++token) {
    MatmulKernelsFor(layout_.form).store_row(&rows[token * columns], token, activations_);
  }
}

const std::vector<float>& PackedMatrix::Multiply() {
  alignas(64) float tile[kMaxStripTokens][kProductStride];
  for (int token = 0; token < activations_.tokens; token += kMaxStripTokens) {
    const int tokens = std::min(kMaxStripTokens, activations_.tokens - token);
    for (int panel = 0; panel < layout_.panels(); panel += kMaxStripPanels) {
      MatmulKernelsFor(layout_.form)
          .multiply({weights_.data(), panel, kMaxStripPanels, token, tokens}, activations_,
                    tile[0]);
      for (int i = 0; i < tokens; ++i) {
        std::copy_n(tile[i], kMaxStripPanels * kPanelRows,
                    &products_[(token + i) * layout_.rows + panel * kPanelRows]);
      }
    }
  }
  return products_;
}

}  // namespace llmc::cpu
