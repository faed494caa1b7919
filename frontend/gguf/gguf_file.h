// The GGUF container, versions 2 and 3. It knows nothing of models or of weight formats.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/mapped_file.h"
#include "frontend/metadata.h"

namespace llmc {

struct GgufTensor {
  std::string name;
  std::vector<int64_t> shape;  // Slowest dimension first, which is the reverse of the file's order.
  uint32_t type = 0;
  std::string path;  // Of the shard that holds it.
  std::shared_ptr<const MappedFile> file;
  // From its first byte to the end of the file: only its format knows where it ends.
  absl::Span<const uint8_t> data;
};

struct GgufFile {
  Metadata metadata;
  std::vector<GgufTensor> tensors;
};

// Given any shard of a split model, returns the first one's metadata and the tensors of all.
absl::StatusOr<GgufFile> ReadGguf(const std::string& path);

}  // namespace llmc
