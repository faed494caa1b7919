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
  if (order == WeightOrder::kLanes) {
    return (block_index * block.bytes + shape.preceding_bytes) * panel_rows +
           row_in_panel * shape.unit_bytes;
  }
  return shape.preceding_bytes * blocks * panel_rows +
         (row_in_panel * blocks + block_index) * shape.block_bytes;
}

int WeightLayout::UnitStride(Plane plane) const {
  return block.planes[plane].unit_bytes * (order == WeightOrder::kLanes ? panel_rows : 1);
}

}  // namespace llmc
