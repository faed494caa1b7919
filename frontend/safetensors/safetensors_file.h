// The safetensors container, alone or sharded under an index.
#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/stored_tensor.h"

namespace llmc {

// The tensors of model.safetensors, or else of every shard in model.safetensors.index.json.
absl::StatusOr<std::vector<StoredTensor>> ReadSafetensorsFolder(
    const std::filesystem::path& folder);

// The tensors of a file, and of its fellow shards if the index beside it lists it.
absl::StatusOr<std::vector<StoredTensor>> ReadSafetensors(const std::filesystem::path& path);

}  // namespace llmc
