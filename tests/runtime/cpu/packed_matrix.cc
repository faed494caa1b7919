#include "tests/runtime/cpu/packed_matrix.h"

#include <algorithm>

#include "runtime/cpu/forms.h"
#include "weights/packing.h"

namespace llmc::cpu {

PackedMatrix::PackedMatrix(const Tensor& tensor, int strip_panels)
    : layout_(tensor.form, WeightOrder::kLanes, tensor.rows, tensor.columns),
      strip_panels_(strip_panels),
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
  alignas(64) float tile[kMaxStripTokens][(kMaxStripPanels + 1) * kPanelRows];
  for (int token = 0; token < activations_.tokens; token += kMaxStripTokens) {
    const int tokens = std::min(kMaxStripTokens, activations_.tokens - token);
    for (int panel = 0; panel < layout_.panels(); panel += strip_panels_) {
      const int panels = std::min<int>(strip_panels_, layout_.panels() - panel);
      const Rows<float> products{tile[0], (panels + 1) * kPanelRows};
      MatmulKernelsFor(layout_.form)
          .multiply({&weights_[panel * layout_.panel_bytes()], panels, token, tokens,
                     weights_.data() + (panel + panels) * layout_.panel_bytes()},
                    activations_, products);
      for (int i = 0; i < tokens; ++i) {
        std::copy_n(products[i], panels * kPanelRows,
                    &products_[(token + i) * layout_.rows + panel * kPanelRows]);
      }
    }
  }
  return products_;
}

}  // namespace llmc::cpu
