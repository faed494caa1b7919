#include "runtime/text/reply.h"

#include "absl/strings/str_format.h"
#include "frontend/tokenizer/import.h"
#include "runtime/text/utf8.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using ::testing::ElementsAre;

// The expected texts are what Python's bytes.decode gives with errors="replace".
TEST(Utf8Test, EachIllFormedSequenceBecomesOneReplacementCharacter) {
  EXPECT_EQ(ToValidUtf8("é中🙂"), "é中🙂");
  EXPECT_EQ(ToValidUtf8("x\xF1\x80\x80\xE1\x80\xC2y\x80z\x80\xBF"), "x���y�z��");
  EXPECT_EQ(ToValidUtf8("\xC0\xAF\xE0\x80\xBF"), "�����");  // Longer than need be.
  EXPECT_EQ(ToValidUtf8("\xED\xA0\x80"), "���");            // A surrogate.
  EXPECT_EQ(ToValidUtf8("\xF4\x91\x92\x93\xFF"), "�����");  // Past U+10FFFF.
  EXPECT_EQ(ToValidUtf8("x\xF0\x9F\x99"), "x�");
}

TEST(TextStreamTest, PiecesAreValidAndJoinToTheWholeWhereverTheBytesAreCut) {
  const std::string_view bytes = "é🙂\xFF中\xE4\xB8 STO\xF0\x9F STOP, no more";
  for (size_t first = 0; first <= bytes.size(); ++first) {
    for (size_t second = first; second <= bytes.size(); ++second) {
      TextStream stream({"STOP", ""});
      std::string whole;
      for (const std::string& piece :
           {stream.Add(bytes.substr(0, first)), stream.Add(bytes.substr(first, second - first)),
            stream.Add(bytes.substr(second)), stream.Finish()}) {
        EXPECT_EQ(ToValidUtf8(piece), piece);
        whole += piece;
      }
      EXPECT_EQ(whole, "é🙂�中� STO� ");
      EXPECT_TRUE(stream.stopped());
    }
  }
}

TEST(TextStreamTest, HoldsBackOnlyWhatMayStartAStop) {
  TextStream stream({"aab", "xyz"});
  EXPECT_EQ(stream.Add("1a"), "1");
  EXPECT_EQ(stream.Add("aa"), "a");
  EXPECT_EQ(stream.Add("xy"), "aa");
  EXPECT_EQ(stream.Finish(), "xy");
  EXPECT_FALSE(stream.stopped());
}

// A model whose tokens are the 256 bytes, an end token that has text, and one that pads.
class ReplyTest : public testing::Test {
 protected:
  static constexpr int32_t kEnd = 256;
  static constexpr int32_t kPadding = 257;

  ReplyTest() {
    Metadata::List spellings;
    for (int byte = 0; byte < 256; ++byte) {
      spellings.emplace_back(absl::StrFormat("<0x%02X>", byte));
    }
    spellings.emplace_back(std::string("END"));
    Metadata metadata;
    metadata.Add("tokenizer.ggml.model", Metadata::Scalar(std::string("llama")));
    metadata.Add("tokenizer.ggml.tokens", spellings);
    data_ = ImportGgufTokenizer(metadata).value();
    tokenizer_ = Tokenizer::Create(*data_).value();
    model_.end_tokens = {0, kEnd};
  }

  // Makes the model say these tokens for as long as the reply lasts.
  Reply Say(const std::vector<int32_t>& tokens, int context = 100) {
    Reply reply(request_, model_, tokenizer_.get(), context);
    for (size_t i = 0; i < tokens.size() && !reply.finished(); ++i) {
      pieces_.push_back(reply.Extend(tokens[i]));
    }
    return reply;
  }

  ReplyRequest request_ = {.prompt = {1, 2}};
  ModelInfo model_;
  std::unique_ptr<schema::TokenizerT> data_;
  std::unique_ptr<Tokenizer> tokenizer_;
  std::vector<std::string> pieces_;
};

TEST_F(ReplyTest, AnEmojiOfFourByteTokensIsOnePiece) {
  EXPECT_EQ(Say({0xF0, 0x9F, 0x99, 0x82, kPadding}).text(), "🙂");
  EXPECT_THAT(pieces_, ElementsAre("", "", "", "🙂", ""));
}

TEST_F(ReplyTest, StopsAtEveryEndTokenAndPrintsNone) {
  for (const int32_t end : model_.end_tokens) {
    const Reply reply = Say({'a', end, 'b'});
    EXPECT_THAT(reply.tokens(), ElementsAre('a', end));
    EXPECT_EQ(reply.text(), "a");
    EXPECT_EQ(reply.finish_reason(), FinishReason::kEndToken);
  }
  request_.ignore_end_tokens = true;
  EXPECT_EQ(Say({'a', kEnd, 'b'}).text(), "ab");
}

TEST_F(ReplyTest, AStopStringOutranksTheLimitThatItMeets) {
  request_.stops = {"bc"};
  request_.max_tokens = 3;
  const Reply reply = Say({'a', 'b', 'c', 'd'});
  EXPECT_EQ(reply.text(), "a");
  EXPECT_EQ(reply.finish_reason(), FinishReason::kStopString);
}

TEST_F(ReplyTest, ALimitReleasesWhatWasHeldBack) {
  request_.max_tokens = 2;
  const Reply reply = Say({'a', 0xF0, 0x9F});
  EXPECT_EQ(reply.text(), "a�");
  EXPECT_EQ(reply.finish_reason(), FinishReason::kMaxTokens);
}

TEST_F(ReplyTest, ThePromptAndTheReplyShareTheContext) {
  const Reply reply = Say({'a', 'b', 'c'}, /*context=*/4);
  EXPECT_EQ(reply.text(), "ab");
  EXPECT_EQ(reply.finish_reason(), FinishReason::kContextFull);
  EXPECT_EQ(Say({'a'}, /*context=*/7).room(), 4);
  EXPECT_TRUE(Say({}, /*context=*/2).finished());
}

}  // namespace
}  // namespace llmc
