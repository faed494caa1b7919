#include "runtime/cpu/row_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/float16.h"
#include "weights/layout.h"

namespace llmc::cpu {
namespace {

// One block of one row. It lies in one lane of its panel, so it is decoded a word at a time.
class RowBlock {
 public:
  RowBlock(const WeightLayout& layout, const uint8_t* matrix, int row, int64_t block)
      : layout_(layout) {
    const uint8_t* panel = matrix + row / kPanelRows * layout.panel_bytes();
    for (const Plane plane : {kBlockScales, kScalesLow, kScalesHigh, kCodesLow, kCodesHigh}) {
      planes_[plane] = panel + layout.Offset(plane, row % kPanelRows, block);
    }
  }

  void Decode(int columns, float* out) const {
    switch (layout_.form.encoding) {
      case Encoding::kF32:
        for (int k = 0; k < columns; ++k) out[k] = Unit<float>(kCodesLow, k);
        return;
      case Encoding::kF16:
        for (int k = 0; k < columns; ++k) out[k] = F16ToFloat(Unit<uint16_t>(kCodesLow, k));
        return;
      case Encoding::kBf16:
        for (int k = 0; k < columns; ++k) {
          out[k] = Bf16ToFloat(Unit<std::array<uint16_t, 2>>(kCodesLow, k / 2)[k % 2]);
        }
        return;
      case Encoding::kCodes:
        return DecodeCodes(out);
    }
  }

 private:
  template <class T>
  T Unit(Plane plane, int index) const {
    T unit;
    std::memcpy(&unit, planes_[plane] + index * sizeof(T) * kPanelRows, sizeof(T));
    return unit;
  }

  uint32_t QuadBits(Plane plane, int quad) const {
    const int bits = layout_.block.planes[plane].field_bits;
    if (bits == 0) return 0;
    return Unit<uint32_t>(plane, quad * bits / 8) >> quad * bits % 8 &
           0x01010101U * ((1U << bits) - 1);
  }

  std::array<int8_t, 4> Quad(Plane low, Plane high, int quad) const {
    return std::bit_cast<std::array<int8_t, 4>>(QuadBits(low, quad) | QuadBits(high, quad) << 4);
  }

  float GroupFactor(int field) const {
    if (layout_.form.group_scale_bits == 0) return 1;
    return Quad(kScalesLow, kScalesHigh, field / 4)[field % 4];
  }

  void DecodeCodes(float* out) const {
    const WeightForm& form = layout_.form;
    const int groups = form.block_size / form.group_size;
    const int quads = form.group_size / 4;
    const float block_scale = F16ToFloat(Unit<uint16_t>(kBlockScales, 0));
    for (int group = 0; group < groups; ++group) {
      const float scale = block_scale * GroupFactor(group);
      const float min = form.has_min ? F16ToFloat(Unit<uint32_t>(kBlockScales, 0) >> 16) *
                                           GroupFactor(groups + group)
                                     : 0;
      for (int quad = group * quads; quad < (group + 1) * quads; ++quad) {
        for (const int8_t code : Quad(kCodesLow, kCodesHigh, quad)) {
          *out++ = scale * static_cast<float>(code - form.zero_point) - min;
        }
      }
    }
  }

  const WeightLayout& layout_;
  std::array<const uint8_t*, kPlaneCount> planes_;
};

}  // namespace

void DecodePackedRow(const Matrix& matrix, const uint8_t* packed, int row, float* out) {
  const WeightLayout layout(matrix.form, WeightOrder::kLanes, matrix.rows, matrix.columns);
  for (int block = 0; block < layout.blocks; ++block) {
    const int first = block * layout.block.size;
    RowBlock(layout, packed, row, block)
        .Decode(std::min(layout.block.size, matrix.columns - first), out + first);
  }
}

}  // namespace llmc::cpu
