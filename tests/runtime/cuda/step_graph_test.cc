// Timed and overlapped graphs, through the device.
#include "runtime/cuda/step_graph.h"

#include "absl/strings/match.h"
#include "base/status.h"
#include "tests/runtime/cuda/on_stand_in.h"

namespace llmc {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

// The first logit counts the launches so far.
constexpr char kCountingKernel[] = R"(
    ReleaseDependents();
    AwaitDependencies();
    if (blockIdx.x + blockIdx.y + threadIdx.x == 0) {
      Store(Load<u32>(state, 0) + 1, state, 0);
      Store(__int2float_rn(Load<u32>(state, 0)), logits, 0);
    })";

class StepGraphTest : public OnStandIn {
 protected:
  // The first of the four is only for steps of several tokens. The nth has n blocks a token.
  absl::Status PlanFourLaunches(int architecture = 90) {
    RETURN_IF_ERROR(PlanKernel(kCountingKernel, architecture));
    for (int blocks = 2; blocks <= 4; ++blocks) {
      plan_.launches.push_back(plan_.launches[0]);
      plan_.launches.back().call.AsKernelCall()->blocks = blocks;
    }
    plan_.launches[0].min_rows = 2;
    return absl::OkStatus();
  }

  int DependentLaunches() const { return Counters().dependent_launches - earlier_launches_; }

 private:
  const int earlier_launches_ = Counters().dependent_launches;
};

// The stand-in's clock counts a microsecond a block.
auto Ran(int launch, int start, int duration) {
  const auto microseconds = [](int expected) {
    return testing::ResultOf(absl::ToDoubleMicroseconds, testing::DoubleNear(expected, 0.001));
  };
  return FieldsAre(launch, microseconds(start), microseconds(duration));
}

TEST_F(StepGraphTest, TimesEachScheduledLaunchWithoutOverlap) {
  ASSERT_OK(PlanFourLaunches());
  ASSERT_OK(Load(/*dependent_launch=*/true));
  std::vector<LaunchTime> times;
  device_->TimeLaunches(&times);
  EXPECT_EQ(Run({1, 2}).value()[0], 4);
  EXPECT_THAT(times, ElementsAre(Ran(0, 0, 2), Ran(1, 2, 4), Ran(2, 6, 6), Ran(3, 12, 8)));
  for (const int count : {7, 10}) {
    EXPECT_EQ(Run({1}).value()[0], count);
    EXPECT_THAT(times, ElementsAre(Ran(1, 0, 2), Ran(2, 2, 3), Ran(3, 5, 4)));
  }
  EXPECT_EQ(DependentLaunches(), 0);

  device_->TimeLaunches(nullptr);
  EXPECT_EQ(Run({1, 2}).value()[0], 14);
  EXPECT_EQ(times.size(), 3);
  EXPECT_EQ(DependentLaunches(), 3);
}

TEST_F(StepGraphTest, OverlapsAllButTheFirstLaunchOnlyWhenAsked) {
  ASSERT_OK(PlanFourLaunches());
  for (const std::optional<bool> asked : {std::optional<bool>(), {false}, {true}}) {
    ASSERT_OK(Load(asked));
    EXPECT_EQ(Run({1}).value()[0], 3);
    EXPECT_EQ(DependentLaunches(), asked == true ? 2 : 0);
  }
}

TEST_F(StepGraphTest, RefusesToOverlapLaunchesThatWouldRace) {
  ASSERT_OK(PlanFourLaunches());
  plan_.launches[3].arguments[kState].early = true;
  ASSERT_OK(Load(/*dependent_launch=*/true));
  EXPECT_THAT(Run({1}), FailsWith("launch 3 (planted) writes 'state' before its wait"));
}

TEST_F(StepGraphTest, OverlapsOnlyCodeThatHasTheWait) {
  const auto ptx_waits = [&] {
    const std::vector<uint8_t>& ptx = plan_.kernels[0].binaries[0].code;
    return absl::StrContains(std::string(ptx.begin(), ptx.end()), "griddepcontrol.wait");
  };
  ASSERT_OK(PlanFourLaunches(89));
  EXPECT_FALSE(ptx_waits());
  EXPECT_THAT(Load(true), FailsWith("this GPU would run the plan's for sm_89"));
  Set(stand_in::kArchitectureVariable, 89);
  EXPECT_THAT(Load(true), FailsWith("needs sm_90 or later, and this GPU is sm_89"));

  Set(stand_in::kArchitectureVariable, 120);
  ASSERT_OK(PlanFourLaunches(90));
  EXPECT_TRUE(ptx_waits());
  ASSERT_OK(Load(true));
  EXPECT_EQ(Run({1}).value()[0], 3);
  EXPECT_EQ(DependentLaunches(), 2);
}

}  // namespace
}  // namespace llmc
