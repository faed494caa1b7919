// Each test plants a mistake that would race under dependent launch.
#include "base/status.h"
#include "tests/runtime/cuda/on_stand_in.h"

namespace llmc {
namespace {

constexpr char kWait[] = "AwaitDependencies();";
constexpr char kStoreState[] = "Store(1u, state, threadIdx.x);";

class DependencyCheckTest : public OnStandIn {
 protected:
  // Two launches of one kernel, with the step marked as early.
  absl::Status PlanTwice(const std::string& body) {
    RETURN_IF_ERROR(PlanKernel("ReleaseDependents();" + body));
    plan_.launches[0].arguments[kStep].early = true;
    plan_.launches.push_back(plan_.launches[0]);
    return absl::OkStatus();
  }

  absl::Status RunPlan(bool dependent_launch) {
    RETURN_IF_ERROR(Load(dependent_launch));
    return Run({1, 2}).status();
  }

  // These mistakes show even when launches do not overlap.
  absl::Status RunBody(const std::string& body) {
    RETURN_IF_ERROR(PlanTwice(body));
    return RunPlan(false);
  }
};

TEST_F(DependencyCheckTest, AllowsEarlyLoadsOfWhatThePlanMarks) {
  ASSERT_OK(PlanTwice(absl::StrCat("Load<u32>(step, 0);", kWait, kStoreState, kWait)));
  EXPECT_OK(RunPlan(true));
  plan_.launches[1].arguments[kStep].early = false;
  EXPECT_THAT(RunPlan(true), FailsWith("a load before the wait that the plan does not mark "
                                       "(planted, line 2, argument 0)"));
}

TEST_F(DependencyCheckTest, CatchesAccessesBeforeTheWait) {
  EXPECT_THAT(RunBody(absl::StrCat(kStoreState, kWait)), FailsWith("a store before the wait"));
  EXPECT_THAT(RunBody(absl::StrCat("if (threadIdx.x != 40 || blockIdx.y == 0)", kWait,
                                   "Load<u32>(logits, 0);", kWait)),
              FailsWith("a load before the wait"));
}

TEST_F(DependencyCheckTest, CatchesAThreadThatNeverWaits) {
  EXPECT_THAT(RunBody(absl::StrCat("if (blockIdx.y == 0)", kWait)), FailsWith("never waits"));
  ASSERT_OK(PlanKernel(""));
  plan_.launches.push_back(plan_.launches[0]);
  EXPECT_THAT(RunPlan(true), FailsWith("never waits"));
}

TEST_F(DependencyCheckTest, CatchesAStoreThatThePlanHidesFromTheOverlapChecker) {
  EXPECT_THAT(RunBody(absl::StrCat(kWait, "Store(1u, const_cast<u32*>(step), 4);")),
              FailsWith("a store that the plan does not mark"));
}

TEST_F(DependencyCheckTest, CatchesAnEarlyLoadFromAnAllocationThatARunningLaunchWrites) {
  ASSERT_OK(PlanTwice(absl::StrCat("Load<u32>(logits, 0);", kWait, kStoreState)));
  // Both arguments are now in the arena, where the overlap checker sees that their bytes differ.
  Buffer& state = plan_.buffers.back();
  state.space = Space::kArena;
  state.last_use = 1;
  for (Launch& launch : plan_.launches) {
    launch.arguments[kLogits] = {.buffer = plan_.logits, .early = true};
  }
  EXPECT_OK(RunPlan(false));
  EXPECT_THAT(RunPlan(true), FailsWith("of memory that a running launch writes"));
}

}  // namespace
}  // namespace llmc
