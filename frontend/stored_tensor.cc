#include "frontend/stored_tensor.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/status.h"
#include "frontend/formats.h"
#include "frontend/model_file.h"

namespace llmc {
namespace {

// Reads a row-major matrix of T by columns. Each thread keeps a copy of the band of columns that it
// is in, so that the file is crossed once for a whole cache line's worth and not for every column.
template <typename T>
class ColumnReader {
 public:
  explicit ColumnReader(const StoredTensor& stored)
      : file_(stored.file),
        data_(stored.data.data()),
        rows_(stored.shape[0]),
        columns_(stored.shape[1]) {}

  void operator()(int64_t column, UnpackedRow& out) const {
    const T* values = Band(column - column % kBandColumns) + column % kBandColumns;
    uint8_t* destination = out.values.data();
    for (int64_t row = 0, rows = rows_; row < rows; ++row) {
      std::memcpy(destination + row * sizeof(T), values + row * kBandColumns, sizeof(T));
    }
  }

 private:
  static constexpr int64_t kBandColumns = 16;

  const T* Band(int64_t first_column) const {
    thread_local std::pair<int64_t, int64_t> held{-1, -1};
    thread_local std::vector<T> band;
    if (held != std::pair(id_, first_column)) {
      held = {id_, first_column};
      band.resize(rows_ * kBandColumns);
      const size_t bytes = std::min(kBandColumns, columns_ - first_column) * sizeof(T);
      for (int64_t row = 0; row < rows_; ++row) {
        std::memcpy(&band[row * kBandColumns], data_ + (row * columns_ + first_column) * sizeof(T),
                    bytes);
      }
    }
    return band.data();
  }

  static inline std::atomic<int64_t> next_id = 0;

  int64_t id_ = next_id++;  // Unlike an address, it is never reused.
  std::shared_ptr<const MappedFile> file_;
  const uint8_t* data_;
  int64_t rows_;
  int64_t columns_;
};

}  // namespace

absl::StatusOr<Tensor> View(const StoredTensor& stored) {
  const Format* format = FindFormat(stored.type);
  if (format == nullptr) {
    return Unsupported(stored.path, ": the tensor ", stored.name, " has the type ", stored.type,
                       ", which is not supported; use a file made of ", FormatNames());
  }
  const int64_t rows = stored.shape.size() == 2 ? stored.shape[0] : 1;
  const int64_t columns = stored.shape.back();
  if (columns <= 0 || columns % format->block_size() != 0) {
    return Invalid(stored.path, " is damaged: the ", columns, " columns of ", stored.name,
                   " are not whole ", stored.type, " blocks");
  }
  const int64_t row_bytes = columns / format->block_size() * format->block_bytes;
  if (stored.data.size() / row_bytes < rows) return CutOffError(stored.path);
  return Tensor{format->form, rows, columns,
                [format, row_bytes, data = stored.data.data(), keep_mapped = stored.file](
                    int64_t row, UnpackedRow& out) {
                  format->unpack_row(*format, data + row * row_bytes, out);
                }};
}

absl::StatusOr<Tensor> TransposedView(const StoredTensor& stored) {
  ASSIGN_OR_RETURN(const Tensor plain, View(stored));
  if (plain.form.coded()) return Invalid(stored.path, ": ", stored.name, " cannot be quantized");
  Tensor transposed{plain.form, plain.columns, plain.rows};
  if (plain.form == kF32Form) {
    transposed.read_row = ColumnReader<uint32_t>(stored);
  } else {
    transposed.read_row = ColumnReader<uint16_t>(stored);
  }
  return transposed;
}

}  // namespace llmc
