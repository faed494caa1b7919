#include <cmath>

#include "base/status.h"
#include "compiler/tuner/search.h"
#include "compiler/tuner/tuning_file.h"
#include "compiler/tuner/watched_values.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using Values = decltype(Tuning::values);

// Two tasks, each with a `form` for one row, a `depth` that only form 1 has, and a `tile` for more.
class FakeTrials final : public Trials {
 public:
  Shapes shapes() const override { return {{{1, 1}}, {{32, 1}}}; }

  absl::StatusOr<std::vector<Choice>> ChoicesOf(const Tuning& tuning) override {
    std::vector<Choice> choices;
    for (const char* task : {"a", "b"}) {
      const auto choose = [&](const char* knob, int min_rows, int max_rows) {
        choices.push_back({.task = task,
                           .knob = knob,
                           .value = tuning.Find(task, knob).value_or(0),
                           .values = {0, 1, 2},
                           .min_rows = min_rows,
                           .max_rows = max_rows});
        return choices.back().value;
      };
      if (choose("form", 1, 1) == 1) choose("depth", 1, 1);
      choose("tile", 2, 512);
    }
    return choices;
  }

  absl::StatusOr<Timings> Time(const Tuning& tuning, const Shapes& shapes) override {
    ++trials;
    ASSIGN_OR_RETURN(const std::vector<Choice> choices, ChoicesOf(tuning));
    Timings timings;
    for (const StepShape& shape : shapes) {
      for (const Choice& choice : choices) {
        Timing& timing = timings[shape].try_emplace(choice.task, 1, spread).first->second;
        if ((choice.max_rows == 1) != (shape.rows.tokens == 1)) continue;
        const std::string variant = absl::StrCat(choice.task, " ", choice.knob, "=", choice.value);
        if (variant == broken) return absl::DataLossError("it differs");
        if (costs.contains(variant)) timing.seconds *= costs[variant];
        if (variant == lucky_once) costs.erase(variant);
      }
    }
    return timings;
  }

  absl::StatusOr<Values> Best() {
    ASSIGN_OR_RETURN(const Tuning tuning, Search(*this, [](std::string_view) {}));
    return tuning.values;
  }

  std::map<std::string, double> costs;  // Beside the default's.
  double spread = 0;
  std::string broken;
  std::string lucky_once;
  int trials = 0;
};

TEST(Search, FindsEachTasksBestAndVariesIndependentKnobsTogether) {
  FakeTrials fake;
  fake.costs = {{"a form=1", 0.9}, {"a depth=2", 0.8}, {"a tile=1", 1.5},
                {"b form=1", 0.9}, {"b form=2", 0.5},  {"b tile=2", 0.7}};
  EXPECT_EQ(fake.Best().value(),
            (Values{{"a", {{"form", 1}, {"depth", 2}}}, {"b", {{"form", 2}, {"tile", 2}}}}));
  EXPECT_EQ(fake.trials, 1 + 4 + 2);  // The defaults, a's steps of one row, and the confirmation.
}

TEST(Search, KeepsTheDefaultAgainstNoiseAndLuck) {
  FakeTrials fake;
  fake.spread = 0.1;
  fake.costs = {{"a tile=1", 0.95}, {"b tile=1", 0.5}};
  fake.lucky_once = "b tile=1";
  EXPECT_EQ(fake.Best().value(), (Values{{"a", {}}, {"b", {}}}));
}

TEST(Search, NamesTheOneVariantThatIsWrong) {
  FakeTrials fake;
  fake.broken = "b form=2";
  EXPECT_THAT(fake.Best(), FailsWith("the variant form=2 of 'b' failed"));
}

TEST(WatchedValues, AResultMayDifferOnlyAsFarAsItsInputsExplain) {
  const auto values = [](float input, float result) {
    return std::vector<WatchedValue>{{"%1", "", 1, {1, input}}, {"%2", "a", 1, {1, result}}};
  };
  EXPECT_OK(CompareWatchedValues(values(1, 1.005), values(1, 1), 0.01));
  EXPECT_OK(CompareWatchedValues(values(1.05, 1.1), values(1, 1), 0.01));
  EXPECT_THAT(CompareWatchedValues(values(1, 1.1), values(1, 1), 0.01), FailsWith("%2 differs"));
  EXPECT_THAT(CompareWatchedValues(values(1, NAN), values(1, 1), 0.01), FailsWith("%2 differs"));
}

TEST(TuningFile, ReadsWhatItWritesAsAnEditorSavesIt) {
  const TuningFile file{"cuda", "A \"GPU\"", {{{"a", {{"form", 1}}}, {"b", {}}}}};
  ASSERT_OK_AND_ASSIGN(const TuningFile read,
                       TuningFile::Parse("\xEF\xBB\xBF" + file.Text() + "\r\n"));
  EXPECT_EQ(read.device, file.device);
  EXPECT_EQ(read.tuning.values, file.tuning.values);
  ASSERT_OK_AND_ASSIGN(const TuningFile built_in, TuningFile::BuiltInForSm90());
  EXPECT_EQ(built_in.target, "cuda");
}

TEST(TuningFile, RefusesWhatCannotApplyAndCountsWhatDoes) {
  Plan plan;
  plan.target = Target::kCuda;
  plan.choices = FakeTrials().ChoicesOf({}).value();
  const auto match = [&](const char* target, const char* tasks) -> absl::StatusOr<int> {
    ASSIGN_OR_RETURN(const TuningFile file,
                     TuningFile::Parse(absl::StrCat(R"({"llmc_tuning":1,"device":"","target":")",
                                                    target, R"(","tasks":)", tasks, "}")));
    return file.Match(plan);
  };
  EXPECT_EQ(match("cuda", R"({"a":{"tile":2},"other":{"any":9}})").value(), 1);
  EXPECT_EQ(match("cuda", R"({"*":{"tile":2}})").value(), 2);
  EXPECT_THAT(match("vulkan", "{}"), FailsWith("for the target 'vulkan', not cuda"));
  EXPECT_THAT(match("cuda", R"({"a":{"ti\ne":2}})"), FailsWith(R"(no knob 'ti\ne')"));
  EXPECT_THAT(match("cuda", R"({"a":{"tile":3}})"), FailsWith("it may be 0, 1, 2"));
  EXPECT_THAT(match("cuda", R"({"a":{"tile":4294967297}})"), FailsWith("small integer"));
  EXPECT_THAT(match("cuda", R"({"a":1})"), FailsWith("object of knobs"));
  EXPECT_THAT(match("cuda", "[]"), FailsWith("the object 'tasks'"));
  EXPECT_THAT(match("cuda", ""), FailsWith("not valid JSON"));
  EXPECT_THAT(TuningFile::Parse("[1]"), FailsWith("not a tuning file"));
}

}  // namespace
}  // namespace llmc
