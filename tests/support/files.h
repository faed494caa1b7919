#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace llmc {

// A path in the source tree, or in the copy that the variable LLMC_SOURCE_DIR names.
std::string SourcePath(std::string_view relative);

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view contents);

// A new directory that is removed with all it holds.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace llmc
