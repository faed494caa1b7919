// Weights as the compiler sees them: rows that are read on demand, so that no model is held whole.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/types/span.h"
#include "weights/form.h"

namespace llmc {

// One row with every field of its form in an array of its own. Fields the form lacks are empty.
struct UnpackedRow {
  UnpackedRow(const WeightForm& form, int64_t columns);

  std::vector<uint8_t> values;  // A dense form's little-endian values.
  std::vector<int8_t> codes;    // The zero point is not subtracted.
  std::vector<int8_t> group_scales;
  std::vector<int8_t> group_mins;
  std::vector<uint16_t> block_scales;  // f16 bits.
  std::vector<uint16_t> block_mins;    // f16 bits.
};

// A matrix, or a vector held as one row. A coded tensor's rows hold whole blocks.
struct Tensor {
  WeightForm form;
  int64_t rows = 0;
  int64_t columns = 0;
  // Fills a row made for this form and width. It is called from several threads at once.
  std::function<void(int64_t row, UnpackedRow& out)> read_row;
};

// Whether every value of the row is finite.
bool IsFinite(const WeightForm& form, const UnpackedRow& row);

void DecodeRow(const WeightForm& form, const UnpackedRow& row, absl::Span<float> out);

// All of a tensor's values, row after row.
std::vector<float> Decode(const Tensor& tensor);

Tensor TensorFromValues(std::vector<float> values, int64_t rows, int64_t columns);

// A view whose row i is row source_row(i) of `tensor`.
Tensor SelectRows(Tensor tensor, int64_t rows, std::function<int64_t(int64_t)> source_row);

// A view with the same values rounded to a dense form.
Tensor ConvertTo(const WeightForm& dense_form, Tensor tensor);

}  // namespace llmc
