#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/atomic_file.h"

namespace llmc {

// Streams a float32 matrix, row by row, to a NumPy file that appears only on Commit.
class NpyWriter {
 public:
  static absl::StatusOr<NpyWriter> Create(const std::string& path, int64_t columns);

  absl::Status Append(absl::Span<const float> row);
  absl::Status Commit();

 private:
  NpyWriter(std::unique_ptr<AtomicFile> file, int64_t columns)
      : file_(std::move(file)), columns_(columns) {}

  std::unique_ptr<AtomicFile> file_;
  int64_t columns_;
  int64_t rows_ = 0;
};

}  // namespace llmc
