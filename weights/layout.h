// Where each bit of a packed tensor lies.
//
// A row is split into planes, one for each field of its form. Fields of 5 or 6 bits take two
// planes: the low 4 bits, and the rest. In a plane of n-bit fields, every four consecutive fields
// (a quad) occupy the same bits of the four bytes of one 32-bit word, so that a shift and a mask
// yield the operand of a packed int8 dot product:
//
//   quad q = (word[q / (8 / n)] >> (q % (8 / n) * n)) & (0x01010101 * ((1 << n) - 1))
//
// Rows are stored in panels, one panel after another. The last panel is padded with zero rows, and
// dense rows with zero columns to a multiple of 32. The order decides the inside of a panel.
#pragma once

#include <array>
#include <cstdint>

#include "weights/form.h"

namespace llmc {

enum class WeightOrder : uint8_t {
  // One row and no panel: biases, gains and frequencies.
  kVector,
  // For GPUs: plane after plane; in each, run after run; in each, row after row. A run is what a
  // row has of 128 columns, or of one block where that is more; the last may be shorter. So 32
  // threads load 512 contiguous bytes of 4-bit codes. A dense row is one run, which is plain
  // row-major.
  kRuns,
  // For CPUs: block after block; in each, plane after plane; in each, unit after unit, with the
  // same unit of all 16 rows side by side, so that a vector lane owns a row.
  kLanes,
};

enum Plane : uint8_t {
  kBlockScales,  // For each block, the f16 scale and then the f16 minimum, if the form has one.
  kScalesLow,    // For each block, the group scales and then the group minimums, if any.
  kScalesHigh,
  kCodesLow,  // Also holds the values of a dense form.
  kCodesHigh,
  kPlaneCount,
};

inline constexpr int kPanelRows = 16;
inline constexpr int kDenseBlockSize = 32;
inline constexpr int kRunColumns = 128;

struct PlaneShape {
  int field_bits = 0;   // 0 if the form lacks this plane.
  int block_bytes = 0;  // What one block of one row takes.
  int unit_bytes = 0;   // What kLanes keeps together: a word, or one f16 where those stand alone.
  int preceding_bytes = 0;  // The sum of the earlier planes' block_bytes.
};

// The part of a layout that depends on the form alone. It is constexpr for the CPU's templates.
struct BlockShape {
  constexpr explicit BlockShape(const WeightForm& form)
      : size(form.coded() ? form.block_size : kDenseBlockSize) {
    if (!form.coded()) {
      Add(kCodesLow, size, 8 * ValueBytes(form), form.encoding == Encoding::kF16 ? 2 : 4);
      return;
    }
    const int factors = form.has_min ? 2 : 1;
    Add(kBlockScales, factors, 16, 2 * factors);
    AddSplit(kScalesLow, kScalesHigh, factors * size / form.group_size, form.group_scale_bits);
    AddSplit(kCodesLow, kCodesHigh, size, form.code_bits);
  }

  int size;       // In columns.
  int bytes = 0;  // For one row.
  std::array<PlaneShape, kPlaneCount> planes{};

 private:
  constexpr void Add(Plane plane, int fields, int bits, int unit_bytes) {
    planes[plane] = {bits, fields * bits / 8, unit_bytes, bytes};
    bytes += planes[plane].block_bytes;
  }
  constexpr void AddSplit(Plane low, Plane high, int fields, int bits) {
    const int low_bits = bits == 5 || bits == 6 ? 4 : bits;
    Add(low, fields, low_bits, 4);
    Add(high, fields, bits - low_bits, 4);
  }
};

struct WeightLayout {
  WeightLayout(const WeightForm& form, WeightOrder order, int64_t rows, int64_t columns);

  int64_t panel_bytes() const { return panel_rows * blocks * block.bytes; }
  int64_t panels() const { return (rows + panel_rows - 1) / panel_rows; }
  int64_t total_bytes() const { return panels() * panel_bytes(); }

  // What one row has of a plane.
  int64_t RowBytes(Plane plane) const { return blocks * block.planes[plane].block_bytes; }
  // In kLanes: where, within a panel, a plane of one block of one row begins.
  int64_t Offset(Plane plane, int row_in_panel, int64_t block_index) const;
  // Except in kLanes: where a plane begins within a panel, and the length of its full runs.
  int64_t PlaneStart(Plane plane) const;
  int64_t RunBytes(Plane plane) const;

  WeightForm form;
  WeightOrder order;
  int64_t rows;
  int64_t columns;
  BlockShape block;
  int64_t blocks;  // In a row.
  int panel_rows;
};

}  // namespace llmc
