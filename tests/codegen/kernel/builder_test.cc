#include "codegen/kernel/builder.h"

#include <gtest/gtest.h>

#include <limits>
#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"

namespace llmc::simt {
namespace {

const Global<Int> kInts(3);
const Global<Float> kOutput(5);

BuiltKernel Build(absl::FunctionRef<void()> body, int subgroup_width = 32) {
  return Builder::Build({.threads = 64, .subgroup_width = subgroup_width, .blocks = 10}, body);
}

int Count(const Region& region, Op op) {
  int count = 0;
  for (const Statement& statement : region)
    count += (statement.op == op) + Count(statement.body, op);
  return count;
}

int Count(const BuiltKernel& kernel, Op op) { return Count(kernel.function.body, op); }

TEST(KernelBuilder, FoldsIntegerConstantsWithWrapAround) {
  Build([] {
    EXPECT_TRUE(((Int(7) * 6 - 2) / 3 % 5).Is(3));
    EXPECT_TRUE((Int(std::numeric_limits<int>::max()) + 1).Is(std::numeric_limits<int>::min()));
    EXPECT_TRUE((kInts[0] * 0).Is(0));
  });
}

TEST(KernelBuilder, TracksBounds) {
  Build([] {
    const Int index = Block() * 64 + Thread() - 5;
    EXPECT_EQ(index.low(), -5);
    EXPECT_EQ(index.high(), 634);
    EXPECT_EQ((kInts[0] % 12).high(), 11);
    EXPECT_TRUE(((Thread() + 128) / 64).Is(2));
    For(3, 100, 10, [](Int i) { EXPECT_EQ(i.high(), 93); });
  });
}

TEST(KernelBuilder, ForgetsBoundsThatMayHaveWrapped) {
  Build([] {
    EXPECT_FALSE((Thread() * (1 << 26) < 0).constant().has_value());
    // Division is unsigned, so a negative dividend gives a large quotient.
    EXPECT_FALSE(((Thread() - 1) / 64 < 1).constant().has_value());
  });
}

TEST(KernelBuilder, KeepsOnlyTheGuardsThatTheShapeNeeds) {
  for (const int width : {640, 639}) {
    const BuiltKernel kernel = Build([&] {
      const Int index = Block() * 64 + Thread();
      If(index < width, [&] { kOutput.Store(Min(index, width - 1), {1}); });
    });
    EXPECT_EQ(Count(kernel, Op::kIf), 640 - width);
    EXPECT_EQ(Count(kernel, Op::kMin), 640 - width);
  }
}

TEST(KernelBuilder, MovesConstantTermsIntoTheAccess) {
  const BuiltKernel kernel = Build([] { kOutput.Store((Thread() + 2) * 8, Floats(8)); });
  EXPECT_EQ(Count(kernel, Op::kAdd), 0);
  std::vector<int> offsets;
  for (const Statement& statement : kernel.function.body) {
    if (statement.op == Op::kStoreGlobal) offsets.push_back(statement.immediate);
  }
  EXPECT_EQ(offsets, (std::vector{16, 20}));
}

TEST(KernelBuilder, SharesAValueOnlyWhereItIsVisible) {
  const BuiltKernel kernel = Build([] {
    const auto store = [] { kOutput.Store(Thread(), {ToFloat(kInts[1])}); };
    If(Thread() < 3, store);
    store();
    If(Thread() < 5, store);
  });
  EXPECT_EQ(Count(kernel, Op::kLoadGlobal), 2);
  EXPECT_EQ(Count(kernel, Op::kStoreGlobal), 3);
}

TEST(KernelBuilder, ReloadsAVariable) {
  const BuiltKernel kernel = Build([] {
    Local sum(1);
    sum = sum * 2;
    kOutput.Store(Thread(), {sum});
  });
  EXPECT_EQ(Count(kernel, Op::kLoad), 2);
}

TEST(KernelBuilder, DropsWhatIsNotUsed) {
  const BuiltKernel kernel = Build([] { For(0, kInts[0], 1, [](Int i) { Exp2(ToFloat(i)); }); });
  EXPECT_TRUE(kernel.function.body.empty());
}

TEST(KernelBuilder, RecordsALoopOnlyForSeveralRounds) {
  const auto repeat = [](int count) {
    return Build([&] { Repeat(count, 4, [](Int i) { kOutput.Store(i, {1}); }); });
  };
  EXPECT_EQ(Count(repeat(4), Op::kFor), 0);
  EXPECT_EQ(Count(repeat(9), Op::kFor), 1);
  EXPECT_EQ(Count(repeat(9), Op::kStoreGlobal), 3);
}

TEST(KernelBuilder, MakesParametersOfTheOperandsItTouches) {
  const BuiltKernel kernel = Build([] {
    const Int index = kInts[0];
    const Float weight = Global<Float>(9, Access::kWeights)[index];
    kOutput.Store(index, {weight});
  });
  EXPECT_EQ(kernel.operands, (std::vector{3, 9, 5}));
  EXPECT_EQ(kernel.function.parameters,
            (std::vector{Access::kRead, Access::kWeights, Access::kWrite}));
}

TEST(Team, UsesSharedMemoryOnlyWhenWiderThanASubgroup) {
  const auto sum = [] { kOutput.Store(Thread(), {Team(32).Sum(ToFloat(Thread()))}); };
  const BuiltKernel wide = Build(sum, 64);
  EXPECT_EQ(Count(wide, Op::kShuffleXor), 5);
  EXPECT_EQ(Count(wide, Op::kBarrier), 0);
  EXPECT_EQ(wide.function.shared_bytes(), 0);

  const BuiltKernel narrow = Build(sum, 8);
  EXPECT_EQ(Count(narrow, Op::kShuffleXor), 3);
  EXPECT_EQ(Count(narrow, Op::kBarrier), 2);
  EXPECT_EQ(narrow.function.shared_bytes(), 8 * sizeof(float));
}

}  // namespace
}  // namespace llmc::simt
