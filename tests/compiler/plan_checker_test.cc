#include "compiler/plan_checker.h"

#include "compiler/plan_writer.h"
#include "tests/support/files.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

TEST(PlanChecker, NamesTheOpThatAPlanGetsWrong) {
  const CompileOptions options{.weights = kF32Form};
  ASSERT_OK_AND_ASSIGN(const auto right, CompileAndOpen(RandomDecoder({}), options));
  Plan plan = right->plan();
  for (Launch& launch : plan.launches) {
    if (AttentionTask* attention = launch.call.AsCpuCall()->task.AsAttentionTask()) {
      attention->scale *= 1.2F;
    }
  }
  const ScratchDirectory directory;
  ASSERT_OK_AND_ASSIGN(const auto file, AtomicFile::Create(directory / "wrong.bin"));
  ASSERT_OK(file->WriteAt(kWeightsOffset, right->weights()));
  ASSERT_OK(WriteHeader(plan, *file));
  ASSERT_OK(file->Commit());
  ASSERT_OK_AND_ASSIGN(const auto wrong, PlanFile::Open(directory / "wrong.bin"));

  const auto check = [](const std::shared_ptr<const PlanFile>& plan_file) {
    return PlanChecker::Create(plan_file, {.context = 8}, {}).value()->Run({{0, {1, 2, 3}}});
  };
  EXPECT_OK(check(right));
  EXPECT_THAT(check(wrong), FailsWith("= mix "));
}

}  // namespace
}  // namespace llmc
