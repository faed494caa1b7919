#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/mapped_file.h"

namespace llmc {

// Follows symbolic links, so one that dangles does not exist.
bool Exists(const std::string& path);

// Maps one of a model's files, refusing what a failed download leaves: nothing, or an LFS pointer.
absl::StatusOr<std::shared_ptr<const MappedFile>> OpenModelFile(const std::string& path);

// The error for a file that ends before the data that it announces.
absl::Status CutOffError(std::string_view path);

}  // namespace llmc
