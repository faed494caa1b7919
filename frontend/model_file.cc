#include "frontend/model_file.h"

#include <filesystem>

#include "base/status.h"

namespace llmc {

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

absl::StatusOr<std::shared_ptr<const MappedFile>> OpenModelFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::shared_ptr<const MappedFile> file, MappedFile::Open(path));
  if (file->text().empty()) return Invalid(path, " is empty; download it again");
  if (file->text().starts_with("version https://git-lfs")) {
    return Invalid(path, " is a Git LFS pointer: its contents were never downloaded; ",
                   "run 'git lfs pull' or 'hf download'");
  }
  return file;
}

absl::Status CutOffError(std::string_view path) {
  return Invalid(path, " is cut off or damaged; download it again");
}

}  // namespace llmc
