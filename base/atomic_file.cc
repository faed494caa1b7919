#include "base/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "base/status.h"

namespace llmc {

AtomicFile::AtomicFile(std::string path)
    : path_(std::move(path)), staging_path_(absl::StrCat(path_, ".", getpid(), ".partial")) {}

absl::StatusOr<std::unique_ptr<AtomicFile>> AtomicFile::Create(const std::string& path) {
  if (path.empty()) return Invalid("cannot write a file whose name is empty");
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return Invalid("cannot write ", path, ": ", error.message());
  if (fs::exists(target, error) && !fs::is_regular_file(target, error)) {
    return Invalid("cannot write ", path, ": it exists and is not a regular file");
  }

  std::unique_ptr<AtomicFile> file(new AtomicFile(target));
  // A nameless file vanishes even if the process is killed, but not every file system has them.
  file->descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file->descriptor_ < 0) {
    file->descriptor_ =
        open(file->staging_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file->descriptor_ < 0) return file->WriteError();
    file->staged_ = true;
  }
  return file;
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (staged_) unlink(staging_path_.c_str());
}

absl::Status AtomicFile::WriteAt(uint64_t offset, absl::Span<const uint8_t> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0) return WriteError();
    bytes.remove_prefix(written);
    offset += written;
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Commit() {
  if (fdatasync(descriptor_) != 0) return WriteError();
  if (!staged_) {
    const std::string self = absl::StrCat("/proc/self/fd/", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, staging_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return WriteError();
    }
    staged_ = true;
  }
  if (rename(staging_path_.c_str(), path_.c_str()) != 0) return WriteError();
  staged_ = false;
  return absl::OkStatus();
}

absl::Status AtomicFile::WriteError() const {
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", path_));
}

}  // namespace llmc
