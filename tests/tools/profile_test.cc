#include "nlohmann/json.hpp"
#include "tests/tools/program_test.h"

namespace llmc {
namespace {

using nlohmann::json;
using ::testing::ContainsRegex;

constexpr char kRun[] = "llmrt run plan.bin --tokens 1,2,3,4,5 -n 3 --temp 0 --ignore-eos";

class ProfileTest : public ProgramTest {
 protected:
  json Events() const { return json::parse(Read("trace.json"))["traceEvents"]; }

  // The bytes of each launch of the first region of this kind.
  std::vector<int> BytesOf(std::string_view kind) const {
    std::string region;
    std::vector<int> bytes;
    for (const json& event : Events()) {
      const std::string detail = event["args"].value("detail", "");
      if (region.empty() && detail.starts_with(kind)) region = detail;
      if (!region.empty() && detail == region) bytes.push_back(event["args"]["bytes"]);
    }
    return bytes;
  }
};

TEST_F(ProfileTest, ChangesNoTokenAndCountsWhatEachStepMoves) {
  Output("llmc compile \"$DATA/llama\" --target cpu --weights f32");
  const Outcome profiled = Shell(std::string(kRun) + " --profile trace.json");
  EXPECT_EQ(profiled.out, Output(kRun));
  EXPECT_THAT(profiled.err, ContainsRegex("Bandwidth: .*prefill, 1 step:.*decode, 2 steps:"));

  // A lookup reads a padded row of 72 for each token, and writes one.
  const std::vector<int> lookups = BytesOf("lookup");
  ASSERT_THAT(lookups, testing::ElementsAre(5 * lookups.at(1), testing::Ge(2 * 72 * sizeof(float)),
                                            testing::Lt(3 * 72 * sizeof(float))));
  // The model has 6 heads of 24, and 2 of keys and of values in 16 bits.
  constexpr int kRow = 6 * 24 * sizeof(float);
  constexpr int kPosition = 2 * 2 * 24 * 2;
  EXPECT_THAT(BytesOf("attention"),
              testing::ElementsAre(5 * 2 * kRow + 5 * kPosition, 2 * kRow + 6 * kPosition,
                                   2 * kRow + 7 * kPosition));
}

TEST_F(ProfileTest, ReplacesAnEarlierTraceButNoOtherJson) {
  Compile();
  Write("trace.json", R"({"traceEvents":[]})");
  Output(std::string(kRun) + " --profile trace.json");
  EXPECT_FALSE(Events().empty());
  Write("config.json", "{}");
  ExpectError(std::string(kRun) + " --profile config.json", {"config.json"});
  ExpectError(std::string(kRun) + " --profile out --logits out", {"same file"}, 2);
}

}  // namespace
}  // namespace llmc
