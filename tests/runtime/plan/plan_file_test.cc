#include "runtime/plan/plan_file.h"

#include "tests/support/files.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

class PlanFileTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(Compilation compilation, Compilation::Lower(RandomDecoder({}), {}));
    ASSERT_OK(compilation.Write(directory_ / "plan.bin"));
    bytes_ = ReadFile(directory_ / "plan.bin");
  }

  absl::StatusOr<std::shared_ptr<const PlanFile>> Open(std::string_view bytes) {
    WriteFile(directory_ / "edited.bin", bytes);
    return PlanFile::Open(directory_ / "edited.bin");
  }

  ScratchDirectory directory_;
  std::string bytes_;
};

TEST_F(PlanFileTest, OpensWhatWasWritten) {
  ASSERT_OK_AND_ASSIGN(const auto file, Open(bytes_));
  EXPECT_EQ(file->plan().model->vocabulary_size, DecoderShape().vocabulary);
  EXPECT_OK(file->CheckWeights());
}

TEST_F(PlanFileTest, RefusesAFileCutOffAnywhere) {
  for (const size_t size : {size_t{12}, size_t{100}, bytes_.size() / 2, bytes_.size() - 1}) {
    EXPECT_THAT(Open(bytes_.substr(0, size)), FailsWith("cut off"));
  }
}

TEST_F(PlanFileTest, RefusesOtherFilesAndLaterVersions) {
  EXPECT_THAT(Open("GGUF"), FailsWith("not a plan"));
  ++bytes_[offsetof(PlanPreamble, format_version)];
  EXPECT_THAT(Open(bytes_), FailsWith("format version 4"));
}

TEST_F(PlanFileTest, FindsAFlippedBit) {
  bytes_[kWeightsOffset + 5] ^= 1;
  EXPECT_THAT(Open(bytes_).value()->CheckWeights(), FailsWith("weight matrix0 is damaged"));
  bytes_[bytes_.size() - 100] ^= 1;
  EXPECT_THAT(Open(bytes_), FailsWith("header is damaged"));
}

}  // namespace
}  // namespace llmc
