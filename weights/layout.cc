#include "weights/layout.h"

#include "base/arithmetic.h"

namespace llmc {

WeightLayout::WeightLayout(const WeightForm& form, WeightOrder order, int64_t rows, int64_t columns)
    : form(form),
      order(order),
      rows(rows),
      columns(columns),
      block(form),
      blocks(CeilDiv(columns, block.size)),
      panel_rows(order == WeightOrder::kVector ? 1 : kPanelRows) {}

int64_t WeightLayout::Offset(Plane plane, int row_in_panel, int64_t block_index) const {
  const PlaneShape& shape = block.planes[plane];
  return (block_index * block.bytes + shape.preceding_bytes) * kPanelRows +
         row_in_panel * shape.unit_bytes;
}

int64_t WeightLayout::PlaneStart(Plane plane) const {
  return block.planes[plane].preceding_bytes * blocks * panel_rows;
}

int64_t WeightLayout::RunBytes(Plane plane) const {
  if (!form.coded()) return RowBytes(plane);
  const PlaneShape& shape = block.planes[plane];
  if (plane == kCodesLow || plane == kCodesHigh) return kRunColumns * shape.field_bits / 8;
  return CeilDiv(kRunColumns, block.size) * shape.block_bytes;
}

}  // namespace llmc
