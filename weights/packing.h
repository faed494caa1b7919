// Moves rows into and out of a packed layout. Neither direction changes a value.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "weights/layout.h"
#include "weights/tensor.h"

namespace llmc {

// Fills `out`, a whole number of panels, starting with `first_panel` of the tensor.
void PackPanels(const Tensor& tensor, const WeightLayout& layout, int64_t first_panel,
                absl::Span<uint8_t> out);

// `packed` points to the tensor's first panel.
void UnpackRow(const WeightLayout& layout, const uint8_t* packed, int64_t row, UnpackedRow& out);

}  // namespace llmc
