#include "runtime/memory_fit.h"

#include "codegen/plan_builder.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

constexpr uint64_t kMiB = 1 << 20;

// A model of 4,096 positions that take 1 MiB each.
Plan PlanWithALargeCache(Target target = Target::kCpu) {
  Plan plan;
  plan.target = target;
  plan.model = std::make_unique<ModelInfo>();
  plan.model->context_length = 4096;
  PlanBuilder(plan).AddBuffer("cache", Space::kState, {.per_row = kMiB});
  return plan;
}

TEST(MemoryFit, LowersTheDefaultContextOnlyAsFarAsItMust) {
  EXPECT_EQ(FitInMemory(PlanWithALargeCache(), {}, 5000 * kMiB)->context, 4096);
  EXPECT_EQ(FitInMemory(PlanWithALargeCache(), {}, 1000 * kMiB)->context, 960);
  EXPECT_EQ(FitInMemory(PlanWithALargeCache(), {.sequences = 2}, 1000 * kMiB)->context, 448);
  EXPECT_EQ(FitInMemory(PlanWithALargeCache(Target::kCuda), {}, 5000 * kMiB)->context, 2048);
}

TEST(MemoryFit, SaysWhatWouldFitInPlaceOfARequestedContext) {
  EXPECT_THAT(FitInMemory(PlanWithALargeCache(), {.context = 2048}, 1000 * kMiB),
              FailsWith("needs 2.0 GiB, and 1000.0 MiB is available; -c 960 would fit"));
}

TEST(MemoryFit, SaysWhenNothingFits) {
  EXPECT_THAT(FitInMemory(PlanWithALargeCache(), {}, 10 * kMiB),
              FailsWith("even with a context of 64"));
}

TEST(MemoryFit, RefusesPositionsThatTheModelHasNot) {
  Plan plan = PlanWithALargeCache();
  EXPECT_OK(FitInMemory(plan, {.context = 4097}, 5000 * kMiB));
  plan.model->context_is_fixed = true;
  EXPECT_THAT(FitInMemory(plan, {.context = 4097}, 5000 * kMiB), FailsWith("only 4096 positions"));
}

}  // namespace
}  // namespace llmc
