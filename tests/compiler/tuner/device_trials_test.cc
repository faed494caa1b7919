#include "compiler/tuner/device_trials.h"

#include "absl/strings/str_replace.h"
#include "tests/support/files.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

TEST(DeviceTrials, TimesAVariantAndRefusesOneThatComputesSomethingElse) {
  RandomModelBuilder b(/*vocabulary_size=*/32);
  Model model = b.Finish(ir::Silu(b.Project(b.OutputRows(b.Embed(256)), 32, kBf16Form)));
  const CompileOptions options{.target = Target::kVulkan};
  ASSERT_OK_AND_ASSIGN(const auto file, CompileAndOpen(std::move(model), options));
  const Choice& choice = file->plan().choices.at(0);
  const Tuning variant{{{choice.task, {{choice.knob, choice.values.at(1)}}}}};
  const ScratchDirectory directory;
  const TrialOptions briefly{.context = 1, .repetitions = 1, .scratch_path = directory / "trial"};
  const auto time = [&](const Plan& plan) {
    const auto trials = DeviceTrials::Create(file->WithPlan(plan), options, briefly).value();
    return trials->Time(variant, trials->shapes());
  };

  ASSERT_OK_AND_ASSIGN(const Timings timings, time(file->plan()));
  ASSERT_EQ(timings.size(), 1);
  EXPECT_TRUE(timings.begin()->second.contains(choice.task));

  // Variants are compiled from this text, and the defaults are not.
  Plan changed = file->plan();
  ASSERT_EQ(absl::StrReplaceAll({{"silu", "gelu_tanh"}}, &changed.imported_graph), 1);
  EXPECT_THAT(time(changed), FailsWith("differs from the default's"));
}

}  // namespace
}  // namespace llmc
