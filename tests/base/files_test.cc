#include "tests/support/files.h"

#include <filesystem>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

namespace fs = std::filesystem;

const std::vector<uint8_t> kNew = {'n', 'e', 'w'};

TEST(AtomicFile, ReplacesTheFileOnlyOnCommit) {
  const ScratchDirectory directory;
  WriteFile(directory / "file", "old");
  ASSERT_OK_AND_ASSIGN(const auto file, AtomicFile::Create(directory / "file"));
  ASSERT_OK(file->WriteAt(0, kNew));
  EXPECT_EQ(ReadFile(directory / "file"), "old");
  ASSERT_OK(file->Commit());
  EXPECT_EQ(ReadFile(directory / "file"), "new");
}

TEST(AtomicFile, LeavesNothingWhenAbandoned) {
  const ScratchDirectory directory;
  ASSERT_OK(AtomicFile::Create(directory / "file").value()->WriteAt(0, kNew));
  EXPECT_TRUE(fs::is_empty(directory.path()));
}

TEST(AtomicFile, WritesThroughALink) {
  const ScratchDirectory directory;
  WriteFile(directory / "target", "old");
  fs::create_symlink("target", directory / "link");
  ASSERT_OK_AND_ASSIGN(const auto file, AtomicFile::Create(directory / "link"));
  ASSERT_OK(file->WriteAt(0, kNew));
  ASSERT_OK(file->Commit());
  EXPECT_EQ(ReadFile(directory / "target"), "new");
}

TEST(AtomicFile, RefusesWhatItCannotReplace) {
  const ScratchDirectory directory;
  EXPECT_THAT(AtomicFile::Create(directory.path()), FailsWith("not a regular file"));
  EXPECT_THAT(AtomicFile::Create(directory / "absent/file"), FailsWith("No such file"));
}

TEST(MappedFile, MapsEmptyFilesAndNamesMissingOnes) {
  const ScratchDirectory directory;
  WriteFile(directory / "empty", "");
  ASSERT_OK_AND_ASSIGN(const auto file, MappedFile::Open(directory / "empty"));
  EXPECT_EQ(file->text(), "");
  EXPECT_THAT(MappedFile::Open(directory / "absent"), FailsWith("absent: No such file"));
}

}  // namespace
}  // namespace llmc
