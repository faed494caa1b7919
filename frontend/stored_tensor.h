// A tensor where it lies in a mapped file, whichever the container.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/mapped_file.h"
#include "weights/tensor.h"

namespace llmc {

struct StoredTensor {
  std::string name;
  std::vector<int64_t> shape;  // Slowest dimension first.
  std::string type;            // The name of its format, supported or not.
  std::string path;
  std::shared_ptr<const MappedFile> file;
  // It starts at the first byte. In a GGUF, which records no sizes, it runs to the end of the file.
  absl::Span<const uint8_t> data;
};

// Views of a vector or a matrix, which read the file as their rows are asked for.
absl::StatusOr<Tensor> View(const StoredTensor& stored);
absl::StatusOr<Tensor> TransposedView(const StoredTensor& stored);

}  // namespace llmc
