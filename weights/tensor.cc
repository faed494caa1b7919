#include "weights/tensor.h"

#include <cstring>
#include <memory>
#include <utility>

#include "base/float16.h"

namespace llmc {
namespace {

template <float (*kWiden)(uint16_t)>
void Widen(const uint8_t* values, absl::Span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    uint16_t bits;
    std::memcpy(&bits, values + 2 * i, 2);
    out[i] = kWiden(bits);
  }
}

template <uint16_t (*kNarrow)(float)>
void Narrow(absl::Span<const float> values, uint8_t* out) {
  for (size_t i = 0; i < values.size(); ++i) {
    const uint16_t bits = kNarrow(values[i]);
    std::memcpy(out + 2 * i, &bits, 2);
  }
}

// An exponent of all ones marks an infinity or a NaN.
template <typename Bits>
bool NoneHas(Bits exponent, const void* values, size_t bytes) {
  Bits found = 0;
  for (size_t i = 0; i < bytes; i += sizeof(Bits)) {
    Bits bits;
    std::memcpy(&bits, static_cast<const uint8_t*>(values) + i, sizeof(Bits));
    found |= (bits & exponent) == exponent;
  }
  return found == 0;
}

void DecodeCodes(const WeightForm& form, const UnpackedRow& row, absl::Span<float> out) {
  const size_t group_size = form.group_size;
  for (size_t group = 0; group < out.size() / group_size; ++group) {
    const size_t block = group * group_size / form.block_size;
    float scale = F16ToFloat(row.block_scales[block]);
    float min = form.has_min ? F16ToFloat(row.block_mins[block]) : 0.0F;
    if (!row.group_scales.empty()) scale *= row.group_scales[group];
    if (!row.group_mins.empty()) min *= row.group_mins[group];
    for (size_t k = group * group_size; k < (group + 1) * group_size; ++k) {
      out[k] = scale * static_cast<float>(row.codes[k] - form.zero_point) - min;
    }
  }
}

}  // namespace

UnpackedRow::UnpackedRow(const WeightForm& form, int64_t columns) {
  if (!form.coded()) {
    values.resize(columns * ValueBytes(form));
    return;
  }
  codes.resize(columns);
  block_scales.resize(columns / form.block_size);
  if (form.group_scale_bits != 0) group_scales.resize(columns / form.group_size);
  if (form.has_min) {
    block_mins.resize(block_scales.size());
    group_mins.resize(group_scales.size());
  }
}

bool IsFinite(const WeightForm& form, const UnpackedRow& row) {
  constexpr uint16_t kF16Exponent = 0x7c00;
  constexpr uint16_t kBf16Exponent = 0x7f80;
  constexpr uint32_t kF32Exponent = 0x7f800000;
  switch (form.encoding) {
    case Encoding::kF32:
      return NoneHas(kF32Exponent, row.values.data(), row.values.size());
    case Encoding::kF16:
      return NoneHas(kF16Exponent, row.values.data(), row.values.size());
    case Encoding::kBf16:
      return NoneHas(kBf16Exponent, row.values.data(), row.values.size());
    case Encoding::kCodes:
      break;
  }
  return NoneHas(kF16Exponent, row.block_scales.data(), 2 * row.block_scales.size()) &&
         NoneHas(kF16Exponent, row.block_mins.data(), 2 * row.block_mins.size());
}

void DecodeRow(const WeightForm& form, const UnpackedRow& row, absl::Span<float> out) {
  switch (form.encoding) {
    case Encoding::kF32:
      std::memcpy(out.data(), row.values.data(), out.size() * sizeof(float));
      return;
    case Encoding::kF16:
      return Widen<F16ToFloat>(row.values.data(), out);
    case Encoding::kBf16:
      return Widen<Bf16ToFloat>(row.values.data(), out);
    case Encoding::kCodes:
      return DecodeCodes(form, row, out);
  }
}

std::vector<float> Decode(const Tensor& tensor) {
  std::vector<float> values(tensor.rows * tensor.columns);
  UnpackedRow unpacked(tensor.form, tensor.columns);
  for (int64_t row = 0; row < tensor.rows; ++row) {
    tensor.read_row(row, unpacked);
    DecodeRow(tensor.form, unpacked, absl::MakeSpan(&values[row * tensor.columns], tensor.columns));
  }
  return values;
}

Tensor TensorFromValues(std::vector<float> values, int64_t rows, int64_t columns) {
  return {kF32Form, rows, columns,
          [shared = std::make_shared<const std::vector<float>>(std::move(values)), columns](
              int64_t row, UnpackedRow& out) {
            std::memcpy(out.values.data(), shared->data() + row * columns, out.values.size());
          }};
}

Tensor SelectRows(Tensor tensor, int64_t rows, std::function<int64_t(int64_t)> source_row) {
  return {tensor.form, rows, tensor.columns,
          [read = std::move(tensor.read_row), source_row = std::move(source_row)](
              int64_t row, UnpackedRow& out) { read(source_row(row), out); }};
}

Tensor ConvertTo(const WeightForm& dense_form, Tensor tensor) {
  if (tensor.form == dense_form) return tensor;
  Tensor converted{dense_form, tensor.rows, tensor.columns};
  converted.read_row = [source = std::move(tensor), dense_form](int64_t row, UnpackedRow& out) {
    UnpackedRow unpacked(source.form, source.columns);
    source.read_row(row, unpacked);
    std::vector<float> values(source.columns);
    DecodeRow(source.form, unpacked, absl::MakeSpan(values));
    if (dense_form == kF16Form) {
      Narrow<FloatToF16>(values, out.values.data());
    } else if (dense_form == kBf16Form) {
      Narrow<FloatToBf16>(values, out.values.data());
    } else {
      std::memcpy(out.values.data(), values.data(), out.values.size());
    }
  };
  return converted;
}

}  // namespace llmc
