// The stand-in must catch what it claims to, so each test plants a mistake in a kernel.
#include "base/status.h"
#include "tests/runtime/cuda/on_stand_in.h"

namespace llmc {
namespace {

using testing::Each;
using testing::IsNan;

class StandInTest : public OnStandIn {
 protected:
  // The body also has `t`, the thread, and `shared`, a float for each thread.
  absl::StatusOr<std::vector<float>> RunBody(const std::string& body,
                                             const std::vector<int32_t>& tokens = {0}) {
    RETURN_IF_ERROR(PlanKernel(
        "const u32 t = threadIdx.x; __shared__ Shared<float, float, 64> shared;\n" + body));
    RETURN_IF_ERROR(Load());
    return Run(tokens);
  }
};

TEST_F(StandInTest, ThreadsMeetAtShufflesAndBarriers) {
  ASSERT_OK_AND_ASSIGN(const std::vector<float> logits, RunBody(R"(
      shared.Store(ShuffleXor(__int2float_rn(t), 5), t);
      __syncthreads();
      Store(shared.Load(63 - t), logits, t);)"));
  for (int thread = 0; thread < kWidth; ++thread) EXPECT_EQ(logits[thread], (63 - thread) ^ 5);
}

TEST_F(StandInTest, CatchesGlobalAccessesOutOfBounds) {
  EXPECT_THAT(RunBody("Store(1u, state, t, 1);"),
              FailsWith("out of bounds, at word 64 of an argument (planted, line 3, block 0,0, "
                        "thread 63)"));
  EXPECT_THAT(RunBody("Load<u32>(state, t - 1);"), FailsWith("out of bounds, at word -1"));
}

TEST_F(StandInTest, CatchesAccessesToRowsThatTheStepLacks) {
  EXPECT_OK(RunBody("Load<u32>(logits, 64 + t);", {0, 0}));
  EXPECT_THAT(RunBody("Load<u32>(logits, 64 + t);", {0}), FailsWith("out of bounds, at word 64"));
}

TEST_F(StandInTest, CatchesSharedAccessesOutOfBounds) {
  EXPECT_THAT(RunBody("shared.Store(1, t + 1);"), FailsWith("shared memory out of bounds"));
}

TEST_F(StandInTest, CatchesMisalignedVectors) {
  EXPECT_THAT(RunBody("Load<uint4>(state, 2);"), FailsWith("misaligned"));
}

TEST_F(StandInTest, CatchesNonCoherentLoadsOfWrittenMemory) {
  EXPECT_THAT(RunBody("Store(LoadWeights<u32>(state, t), state, t);"),
              FailsWith("loads of weights"));
}

TEST_F(StandInTest, CatchesAMissingBarrierWhicheverThreadRunsFirst) {
  EXPECT_THAT(RunBody("if (t == 0) shared.Store(1, 0); else shared.Load(0);"), FailsWith("a race"));
  EXPECT_THAT(RunBody("if (t == 9) shared.Store(1, 0); else shared.Load(0);"), FailsWith("a race"));
  EXPECT_THAT(RunBody("shared.Store(__int2float_rn(t), 0);"), FailsWith("a race"));
}

TEST_F(StandInTest, CatchesDivergence) {
  EXPECT_THAT(RunBody("if (t < 32) __syncthreads();"), FailsWith("some threads miss"));
  EXPECT_THAT(RunBody("if (t != 40) ShuffleXor(t, 1);"), FailsWith("some threads miss"));
}

TEST_F(StandInTest, PoisonsFreshGlobalMemory) {
  ASSERT_OK_AND_ASSIGN(const std::vector<float> logits, RunBody(""));
  EXPECT_THAT(logits, testing::AllOf(testing::SizeIs(kWidth), Each(IsNan())));
}

TEST_F(StandInTest, PoisonsWhatAnEarlierBlockLeftInSharedMemory) {
  ASSERT_OK_AND_ASSIGN(const std::vector<float> logits, RunBody(R"(
      if (blockIdx.y == 0) shared.Store(7, t);
      Store(shared.Load(t), logits, blockIdx.y * 64 + t);)",
                                                                {0, 0}));
  EXPECT_EQ(logits[0], 7);
  EXPECT_THAT(logits[kWidth], IsNan());
}

}  // namespace
}  // namespace llmc
