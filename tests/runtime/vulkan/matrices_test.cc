// One plan serves devices with any kind of cooperative matrices, or with none.

#include <numeric>
#include <set>

#include "absl/strings/match.h"
#include "codegen/spirv/spirv_tools.h"
#include "compiler/plan_checker.h"
#include "runtime/vulkan/requirements.h"
#include "tests/runtime/vulkan/driver_spy.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc::vulkan {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class MatricesTest : public testing::Test {
 protected:
  void SetUp() override {
    CompileOptions options{.target = Target::kVulkan};
    options.tuning.values[Tuning::kEveryTask]["matrices"] = 1;
    const DecoderShape shape{.layers = 1, .hidden = 256, .form = ParseForm("c8_z0_g32").value()};
    ASSERT_OK_AND_ASSIGN(file_, CompileAndOpen(RandomDecoder(shape), options));
  }

  Condition Chosen() const {
    return MatchPlanToDevice(file_->plan(), FindPhysicalDevices().value()[0]).value().matrices;
  }

  // The kinds of a prompt's kernels that multiply cooperative matrices.
  std::set<std::string> MatrixKernels(Condition matrices) const {
    std::set<std::string> kinds;
    for (const Launch& launch : file_->plan().launches) {
      if (!IsScheduled(launch, {{64, 1}, Condition::kLongRuns | matrices})) continue;
      const Kernel& kernel = file_->plan().kernels[launch.call.AsKernelCall()->kernel];
      if (absl::StrContains(DisassembleSpirv(kernel.binaries[0]).value(),
                            "OpCooperativeMatrixMulAddKHR")) {
        kinds.insert(kernel.name.substr(0, kernel.name.rfind('_')));
      }
    }
    return kinds;
  }

  DriverSpy spy_;
  std::shared_ptr<const PlanFile> file_;
};

TEST_F(MatricesTest, PlansHaveKernelsForEachKind) {
  EXPECT_THAT(MatrixKernels(Condition::kMatrices16), ElementsAre("attend_tiles", "matmul_tiles"));
  EXPECT_THAT(MatrixKernels(Condition::kMatrices8), ElementsAre("attend_tiles", "matmul_tiles"));
  EXPECT_THAT(MatrixKernels(Condition::kNoMatrices), IsEmpty());
}

TEST_F(MatricesTest, AreUsedOnlyWithAllThatTheyNeed) {
  EXPECT_EQ(Chosen(), Condition::kMatrices8);
  spy_.edit_features = [](Features& all) { all.v12.vulkanMemoryModel = VK_FALSE; };
  EXPECT_EQ(Chosen(), Condition::kNoMatrices);
}

TEST_F(MatricesTest, AreNotTakenForThoseOfAnotherSize) {
  spy_.edit_properties = [](Properties& all) {
    all.v13.minSubgroupSize = all.v13.maxSubgroupSize = 32;
    all.core.properties.limits.maxComputeSharedMemorySize = 64 << 10;
  };
  EXPECT_EQ(Chosen(), Condition::kNoMatrices);
}

TEST_F(MatricesTest, ADeviceWithoutThemGivesTheSameAnswers) {
  spy_.edit_features = [](Features& all) { all.matrices.cooperativeMatrix = VK_FALSE; };
  ASSERT_EQ(Chosen(), Condition::kNoMatrices);
  ASSERT_OK_AND_ASSIGN(const auto checker,
                       PlanChecker::Create(file_, {.context = 64}, {.eight_bit = 0.025F}));
  std::vector<int32_t> prompt(40);
  std::iota(prompt.begin(), prompt.end(), 0);
  EXPECT_OK(checker->Run({{0, prompt}}).status());
}

}  // namespace
}  // namespace llmc::vulkan
