#include "weights/packing.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace llmc {
namespace {

uint32_t LoadWord(const void* bytes) {
  uint32_t word;
  std::memcpy(&word, bytes, 4);
  return word;
}

// The two directions mirror each other: `kPack` says whether bytes flow into the packed side.
template <bool kPack>
class RowMover {
 public:
  using Packed = std::conditional_t<kPack, uint8_t, const uint8_t>;

  RowMover(const WeightLayout& layout, Packed* panel, int row)
      : layout_(layout), panel_(panel), row_(row) {}

  void Move(UnpackedRow& row) {
    if (!layout_.form.coded()) {
      const size_t unpadded = row.values.size();
      row.values.resize(layout_.RowBytes(kCodesLow));
      MovePlane(kCodesLow, row.values.data());
      row.values.resize(unpadded);
      return;
    }
    MoveFields(kCodesLow, kCodesHigh, row.codes);
    MovePaired(row.block_scales, row.block_mins, [&](std::vector<uint16_t>& fields) {
      MovePlane(kBlockScales, reinterpret_cast<uint8_t*>(fields.data()));
    });
    if (row.group_scales.empty()) return;
    MovePaired(row.group_scales, row.group_mins,
               [&](std::vector<int8_t>& fields) { MoveFields(kScalesLow, kScalesHigh, fields); });
  }

 private:
  static void Copy(Packed* packed, void* plain, size_t size) {
    if constexpr (kPack) {
      std::memcpy(packed, plain, size);
    } else {
      std::memcpy(plain, packed, size);
    }
  }

  // Moves the row's bytes of one plane, which are consecutive in `plain`.
  void MovePlane(Plane plane, uint8_t* plain) {
    if (layout_.order != WeightOrder::kLanes) return MoveRuns(plane, plain);
    if (layout_.block.planes[plane].unit_bytes == 2) return MoveUnits<2>(plane, plain);
    MoveUnits<4>(plane, plain);
  }

  void MoveRuns(Plane plane, uint8_t* plain) {
    Packed* start = panel_ + layout_.PlaneStart(plane);
    const int64_t row_bytes = layout_.RowBytes(plane);
    const int64_t run_bytes = layout_.RunBytes(plane);
    for (int64_t first = 0; first < row_bytes; first += run_bytes) {
      const int64_t bytes = std::min(run_bytes, row_bytes - first);
      Copy(start + first * layout_.panel_rows + row_ * bytes, plain + first, bytes);
    }
  }

  template <int kUnitBytes>
  void MoveUnits(Plane plane, uint8_t* plain) {
    const int units = layout_.block.planes[plane].block_bytes / kUnitBytes;
    const int64_t block_stride = layout_.block.bytes * kPanelRows;
    Packed* first = panel_ + layout_.Offset(plane, row_, 0);
    for (int64_t block = 0, blocks = layout_.blocks; block < blocks; ++block) {
      for (int unit = 0; unit < units; ++unit, plain += kUnitBytes) {
        Copy(first + block * block_stride + unit * kUnitBytes * kPanelRows, plain, kUnitBytes);
      }
    }
  }

  // Moves scales and minimums as one run of fields in which they alternate block by block.
  template <typename Field, typename MoveRun>
  void MovePaired(std::vector<Field>& scales, std::vector<Field>& mins, MoveRun move_run) {
    if (mins.empty()) return move_run(scales);
    std::vector<Field> run(2 * scales.size());
    const size_t per_block = scales.size() / layout_.blocks;
    const auto exchange = [&] {
      for (size_t first = 0; first < scales.size(); first += per_block) {
        std::swap_ranges(&scales[first], &scales[first] + per_block, &run[2 * first]);
        std::swap_ranges(&mins[first], &mins[first] + per_block, &run[2 * first + per_block]);
      }
    };
    if (kPack) exchange();
    move_run(run);
    if (!kPack) exchange();
  }

  void MoveFields(Plane low, Plane high, std::vector<int8_t>& fields) {
    auto* bytes = reinterpret_cast<uint8_t*>(fields.data());
    if (layout_.block.planes[low].field_bits == 8) return MovePlane(low, bytes);
    MoveBits<4, 0>(low, bytes);
    if (layout_.block.planes[high].field_bits == 1) MoveBits<1, 4>(high, bytes);
    if (layout_.block.planes[high].field_bits == 2) MoveBits<2, 4>(high, bytes);
  }

  // Moves `kBits` bits of every field, from bit `kFirstBit` up.
  template <int kBits, int kFirstBit>
  void MoveBits(Plane plane, uint8_t* fields) {
    constexpr int kQuads = 8 / kBits;
    constexpr uint32_t kMask = 0x01010101U * ((1U << kBits) - 1);
    std::vector<uint32_t> words(layout_.RowBytes(plane) / 4);
    if (!kPack) MovePlane(plane, reinterpret_cast<uint8_t*>(words.data()));
    for (uint32_t& word : words) {
      for (int quad = 0; quad < kQuads; ++quad, fields += 4) {
        if constexpr (kPack) {
          word |= (LoadWord(fields) >> kFirstBit & kMask) << quad * kBits;
        } else {
          const uint32_t lower_bits = kFirstBit == 0 ? 0 : LoadWord(fields);
          const uint32_t merged = lower_bits | (word >> quad * kBits & kMask) << kFirstBit;
          std::memcpy(fields, &merged, 4);
        }
      }
    }
    if (kPack) MovePlane(plane, reinterpret_cast<uint8_t*>(words.data()));
  }

  const WeightLayout& layout_;
  Packed* panel_;
  int row_;
};

}  // namespace

void PackPanels(const Tensor& tensor, const WeightLayout& layout, int64_t first_panel,
                absl::Span<uint8_t> out) {
  UnpackedRow unpacked(tensor.form, tensor.columns);
  int64_t row = first_panel * layout.panel_rows;
  for (uint8_t* panel = out.begin(); panel != out.end(); panel += layout.panel_bytes()) {
    if (row + layout.panel_rows > tensor.rows) std::fill_n(panel, layout.panel_bytes(), 0);
    for (int lane = 0; lane < layout.panel_rows && row < tensor.rows; ++lane, ++row) {
      tensor.read_row(row, unpacked);
      RowMover<true>(layout, panel, lane).Move(unpacked);
    }
  }
}

void UnpackRow(const WeightLayout& layout, const uint8_t* packed, int64_t row, UnpackedRow& out) {
  const uint8_t* panel = packed + row / layout.panel_rows * layout.panel_bytes();
  RowMover<false>(layout, panel, row % layout.panel_rows).Move(out);
}

}  // namespace llmc
