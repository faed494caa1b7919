#include "codegen/kernel/dependency_wait.h"

#include <string>

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "gmock/gmock.h"

namespace llmc::simt {
namespace {

using testing::ElementsAre;

const Global<Int> kStep(0);
const Global<Int> kWeights(1, Access::kWeights);
const Global<Int> kInput(2);
const Global<Int> kOutput(3);

// The accesses by operand, the release, the waits and the nesting, in order.
std::string Outline(const Region& region, const std::vector<int>& operands) {
  std::string outline;
  for (const Statement& statement : region) {
    if (TouchesGlobal(statement.op)) outline += "swio"[operands[statement.target]];
    if (statement.op == Op::kReleaseDependents) outline += "^";
    if (statement.op == Op::kAwaitDependencies) outline += "|";
    if (!statement.body.empty()) outline += "(" + Outline(statement.body, operands) + ")";
  }
  return outline;
}

class DependencyWaitTest : public testing::Test {
 protected:
  std::string Place(absl::FunctionRef<void()> body) {
    BuiltKernel kernel = Builder::Build({.threads = 64, .subgroup_width = 32}, body);
    const int step = std::ranges::find(kernel.operands, 0) - kernel.operands.begin();
    early_ = PlaceDependencyWait(kernel.function, step);
    return Outline(kernel.function.body, kernel.operands);
  }

  std::vector<bool> early_;
};

TEST_F(DependencyWaitTest, LoadsWeightsAndTheStepFirst) {
  const auto kernel = [] {
    const Int input = kInput[Thread()];
    kOutput.Store(Thread(), {input + kWeights[kStep[0] + Thread()]});
  };
  EXPECT_EQ(Place(kernel), "^sw|io");
  EXPECT_THAT(early_, ElementsAre(false, true, true, false));
}

TEST_F(DependencyWaitTest, LeavesWeightsThatTheInputSelects) {
  EXPECT_EQ(Place([] { kOutput.Store(Thread(), {kWeights[kInput[0]]}); }), "^|iwo");
}

TEST_F(DependencyWaitTest, WaitsBeforeALoopThatNeedsTo) {
  const auto kernel = [] { For(0, kStep[0], 1, [](Int i) { kOutput.Store(i, {kWeights[i]}); }); };
  EXPECT_EQ(Place(kernel), "^s|(wo)");
}

TEST_F(DependencyWaitTest, WaitsEvenWhereTheOnlyBranchIsNotTaken) {
  const auto kernel = [] { If(Thread() < kStep[0], [] { kOutput.Store(0, {kWeights[0]}); }); };
  EXPECT_EQ(Place(kernel), "^s(w|o)|");
}

TEST_F(DependencyWaitTest, StaysOutOfABranchThatOthersFollow) {
  const auto kernel = [] {
    If(Thread() < 3, [] { kOutput.Store(0, {1}); });
    kOutput.Store(1, {2});
  };
  EXPECT_EQ(Place(kernel), "^|(o)o");
}

TEST_F(DependencyWaitTest, ReadsNothingEarlyThatItWrites) {
  EXPECT_EQ(Place([] { kStep.Store(1, {kStep[0]}); }), "^|ss");
  EXPECT_THAT(early_, ElementsAre(false));
}

}  // namespace
}  // namespace llmc::simt
