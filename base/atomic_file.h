#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace llmc {

// A file that appears at its path whole or not at all: until Commit, whatever is there is
// untouched.
class AtomicFile {
 public:
  static absl::StatusOr<std::unique_ptr<AtomicFile>> Create(const std::string& path);

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Safe to call from several threads.
  absl::Status WriteAt(uint64_t offset, absl::Span<const uint8_t> bytes) const;
  absl::Status Commit();

 private:
  explicit AtomicFile(std::string path);
  absl::Status WriteError() const;

  std::string path_;
  std::string staging_path_;
  int descriptor_ = -1;
  bool staged_ = false;  // Whether the file has a name yet.
};

}  // namespace llmc
