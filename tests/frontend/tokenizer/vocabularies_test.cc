// Real vocabularies, with the ids that Hugging Face's tokenizers gave for llama.cpp's test texts.
// They are not ours to distribute, so these tests are skipped where they are absent.
#include <filesystem>
#include <iterator>
#include <sstream>

#include "absl/strings/str_split.h"
#include "frontend/gguf/gguf_file.h"
#include "frontend/tokenizer/import.h"
#include "tests/frontend/tokenizer/encode.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

class VocabularyTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(path_)) GTEST_SKIP() << path_ << " is absent";
    ASSERT_OK_AND_ASSIGN(const GgufFile file, ReadGguf(path_));
    ASSERT_OK_AND_ASSIGN(data_, ImportGgufTokenizer(file.metadata));
    ASSERT_OK_AND_ASSIGN(tokenizer_, Tokenizer::Create(*data_));
  }

  const std::string path_ = SourcePath("../shared/data/vocab/ggml-vocab-" + GetParam() + ".gguf");
  std::unique_ptr<schema::TokenizerT> data_;
  std::unique_ptr<Tokenizer> tokenizer_;
};

TEST_P(VocabularyTest, GivesTheExpectedIds) {
  std::vector<std::string> texts =
      absl::StrSplit(ReadFile(path_ + ".inp"), "\n__ggml_vocab_test__\n");
  texts.pop_back();  // The separator also follows the last text.
  const std::vector<std::string> lines = absl::StrSplit(ReadFile(path_ + ".out"), '\n');
  ASSERT_GT(texts.size(), 40);
  ASSERT_GE(lines.size(), texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    std::istringstream line(lines[i]);
    const Ids expected(std::istream_iterator<int32_t>{line}, {});
    EXPECT_EQ(Encode(*data_, texts[i], {.add_bos_and_eos = false}), expected) << texts[i];
  }
}

INSTANTIATE_TEST_SUITE_P(All, VocabularyTest,
                         testing::Values("bert-bge", "gpt-2", "llama-spm", "mpt", "phi-3"));

using LosslessVocabularyTest = VocabularyTest;

// Quadratic work on any of these would take hours.
TEST_P(LosslessVocabularyTest, HugeWordsAndRunsOfWhitespaceDecodeToThemselves) {
  for (const std::string_view unit : {"a", " ", "\n", "\t \n", "7", "é", "中", "<|"}) {
    std::string text;
    while (text.size() < 300'000) text += unit;
    text += "x";
    ASSERT_OK_AND_ASSIGN(const Ids ids, tokenizer_->Encode(text));
    std::string decoded;
    for (const int32_t id : ids) decoded += tokenizer_->Decode(id);
    const bool has_prefix = data_->space_prefix != schema::SpacePrefix::kNone;
    EXPECT_TRUE(decoded == (has_prefix ? " " + text : text)) << "for a run of " << unit;
  }
}

INSTANTIATE_TEST_SUITE_P(All, LosslessVocabularyTest, testing::Values("gpt-2", "llama-spm"));

using Phi3Test = VocabularyTest;

TEST_P(Phi3Test, TurnMarkersSwallowWhitespaceAndEndGeneration) {
  EXPECT_THAT(Encode(*data_, "<|user|>\n Hello<|end|>\n<|assistant|>"),
              ElementsAre(1, 32010, 15043, 32007, 32001));
  EXPECT_THAT(EndTokensOf(*data_), IsSupersetOf({32000, 32007}));
}

INSTANTIATE_TEST_SUITE_P(All, Phi3Test, testing::Values("phi-3"));

}  // namespace
}  // namespace llmc
