#include "ir/text.h"

#include "absl/strings/str_replace.h"
#include "passes/pipeline.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc::ir {
namespace {

constexpr std::string_view kText = R"(@table = weight : weight<c4_z8_g32>[10,32]
%1 = token_ids : i32[T]
%2 = lookup @table, %1 : f32[T,32]
%3 = output_rows : i32[R]
%4 = select_rows %2, %3 : f32[R,32]
@gain = weight : weight<f32>[32]
matmul {
  %6 = rms_norm %4, @gain epsilon=1.0000001e-05 : f32[R,32]
  %7 = matmul %6, @table : f32[R,10]
}
return %7
)";

absl::StatusOr<Graph> ParseEdited(std::string_view from, std::string_view to) {
  return Parse(absl::StrReplaceAll(kText, {{from, to}}));
}

TEST(Text, PrintsWhatItParsed) {
  ASSERT_OK_AND_ASSIGN(const Graph graph, Parse(kText));
  EXPECT_EQ(Print(graph), kText);
  EXPECT_THAT(ParseEdited("\n", " # a comment\r\n").value(), graph);
}

TEST(Text, ParsesBackWholeModelsBeforeAndAfterThePasses) {
  for (const bool like_gpt2 : {false, true}) {
    Graph graph = RandomDecoder({.like_gpt2 = like_gpt2}).graph;
    EXPECT_TRUE(Parse(Print(graph)).value() == graph);
    ASSERT_OK(passes::RunPasses(graph, {}));
    EXPECT_TRUE(Parse(Print(graph)).value() == graph);
  }
}

TEST(Text, NamesTheLineOfAnError) {
  EXPECT_THAT(ParseEdited("lookup", "find"), FailsWith("line 3: 'find' is not an op"));
  EXPECT_THAT(ParseEdited("%2, %3", "%2, %9"), FailsWith("line 5: %9 is not defined"));
  EXPECT_THAT(ParseEdited("%3 =", "%1 ="), FailsWith("line 4: %1 is defined twice"));
  EXPECT_THAT(ParseEdited("epsilon", "eps"), FailsWith("line 8: rms_norm needs epsilon"));
  EXPECT_THAT(ParseEdited("[10,32]", "[10,x]"), FailsWith("line 1: 'x' is not a dimension"));
  EXPECT_THAT(ParseEdited("return %7", ""), FailsWith("no return"));
}

TEST(Verifier, RefusesWrongTypes) {
  EXPECT_THAT(ParseEdited("f32[R,10]", "f32[R,11]"), FailsWith("f32[R,10], not f32[R,11]"));
  EXPECT_THAT(ParseEdited("<f32>[32]", "<f32>[16]"), FailsWith("rms_norm does not accept"));
  EXPECT_THAT(ParseEdited("[10,32]", "[10,48]"), FailsWith("cannot have the type"));
  EXPECT_THAT(ParseEdited("%2, %3", "%2"), FailsWith("takes 2 inputs, not 1"));
  EXPECT_THAT(ParseEdited("return %7", "return %2"), FailsWith("must return logits"));
}

TEST(Verifier, RefusesAScatteredRegion) {
  EXPECT_THAT(ParseEdited("  %7 =", "%c = constant value=1\n%7 ="), FailsWith("not consecutive"));
}

TEST(Verifier, RefusesACacheThatCannotBeUpdatedInPlace) {
  EXPECT_THAT(ParseEdited("%3 =",
                          "@k = cache : cache[C,32]\n%a = cache_write @k, %2\n"
                          "%b = cache_write @k, %2\n%3 ="),
              FailsWith("k must be written once"));
}

}  // namespace
}  // namespace llmc::ir
