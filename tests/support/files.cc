#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/log/check.h"

namespace llmc {

std::string SourcePath(std::string_view relative) {
  const char* moved = std::getenv("LLMC_SOURCE_DIR");
  return std::filesystem::path(moved != nullptr ? moved : LLMC_SOURCE_DIR) / relative;
}

std::string ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  CHECK(file) << "cannot read " << path;
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void WriteFile(const std::string& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  CHECK(file << contents << std::flush) << "cannot write " << path;
}

ScratchDirectory::ScratchDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "llmc-test-XXXXXX";
  CHECK(mkdtemp(name.data()) != nullptr) << "cannot create " << name;
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace llmc
