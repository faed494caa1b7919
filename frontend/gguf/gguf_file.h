// The GGUF container, versions 2 and 3. It knows nothing of models or of weight formats.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/metadata.h"
#include "frontend/stored_tensor.h"

namespace llmc {

struct GgufFile {
  Metadata metadata;
  std::vector<StoredTensor> tensors;
};

// Given any shard of a split model, returns the first one's metadata and the tensors of all.
absl::StatusOr<GgufFile> ReadGguf(const std::string& path);

}  // namespace llmc
