#include "runtime/vulkan/vulkan_device.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "runtime/vulkan/allocation.h"
#include "runtime/vulkan/requirements.h"
#include "tests/runtime/vulkan/driver_spy.h"
#include "tests/runtime/vulkan/kernel_plan.h"
#include "tests/support/status.h"

namespace llmc::vulkan {
namespace {

using simt::Float;
using simt::Global;
using simt::Int;
using simt::RowBlock;
using simt::Thread;

constexpr int kThreads = KernelPlan::kThreads;

void StoreLogit(Float value) {
  Global<Float>(KernelPlan::kLogits).Store(RowBlock() * kThreads + Thread(), {value});
}

std::vector<float> Counting(int count, float first = 0) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class VulkanDeviceTest : public testing::Test {
 protected:
  // Each logit is its index plus the step's token count.
  absl::Status CompileCounter() {
    plan.AddLaunch([] {
      StoreLogit(ToFloat(RowBlock() * kThreads + Thread() + Global<Int>(KernelPlan::kStep)[0]));
    });
    return plan.Compile();
  }

  absl::Status LoadCounter() {
    const absl::Status status = CompileCounter();
    return status.ok() ? plan.Load() : status;
  }

  // Each logit is the sum of the last kThreads words of each of `count` weights.
  void AddSumOfWeights(int count, int words) {
    std::vector<int> weights(count);
    for (int index = 0; index < count; ++index) {
      weights[index] = plan.AddWeights(std::vector<float>(words, index * index));
    }
    plan.AddLaunch([&] {
      Float sum = 0;
      for (const int each : weights) sum = sum + Global<Float>(each)[Thread() + (words - kThreads)];
      StoreLogit(sum);
    });
  }

  DriverSpy spy;
  KernelPlan plan;
};

TEST_F(VulkanDeviceTest, RecordsEachBucketOnceAndAllocatesNothingAfterLoad) {
  ASSERT_OK(LoadCounter());
  ASSERT_GT(spy.allocations, 0);
  EXPECT_EQ(spy.pipelines, 0);
  spy.allocations = spy.recordings = 0;
  for (const auto [tokens, outputs] :
       std::vector<RowCounts>{{1, 1}, {7, 3}, {5, 4}, {1, 1}, {40, 0}, {64, 33}, {33, 0}}) {
    EXPECT_EQ(plan.Run(tokens, outputs).value(), Counting(outputs * kThreads, tokens));
  }
  EXPECT_EQ(spy.allocations, 0);
  EXPECT_EQ(spy.pipelines, 1);
  EXPECT_EQ(spy.recordings, 4);
}

TEST_F(VulkanDeviceTest, StateStartsAtZeroAndLasts) {
  const int state = plan.AddBuffer(Space::kState, kThreads);
  plan.AddLaunch([&] { StoreLogit(Global<Float>(state)[Thread()]); });
  plan.AddLaunch([&] {
    Global<Float>(state).Store(Thread(), {Global<Float>(KernelPlan::kLogits)[Thread()] + 1});
  });
  ASSERT_OK(plan.Compile());
  ASSERT_OK(plan.Load());
  for (int step = 0; step < 3; ++step) {
    EXPECT_EQ(plan.Run().value(), std::vector<float>(kThreads, step));
  }
}

TEST_F(VulkanDeviceTest, TimesTheLaunchesThatAStepRuns) {
  const int state = plan.AddBuffer(Space::kState, kThreads);
  plan.AddLaunch([&] { Global<Float>(state).Store(Thread(), {1}); }, Extent::kTokens);
  ASSERT_OK(LoadCounter());
  std::vector<LaunchTime> times;
  plan.device().TimeLaunches(&times);
  for (const int outputs : {1, 0, 1}) {
    EXPECT_EQ(plan.Run(1, outputs).value(), Counting(outputs * kThreads, 1));
    ASSERT_EQ(times.size(), 1 + outputs);
    absl::Duration end;
    for (int index = 0; index < times.size(); ++index) {
      EXPECT_EQ(times[index].launch, index);
      EXPECT_GE(times[index].start, end);
      end = times[index].start + times[index].duration;
    }
    EXPECT_GT(end, absl::ZeroDuration());
  }
  plan.device().TimeLaunches(nullptr);
  ASSERT_OK(plan.Run(1, 0));
  EXPECT_EQ(times.size(), 2);
}

TEST_F(VulkanDeviceTest, PassesMoreArgumentsThanPushConstantsHold) {
  AddSumOfWeights(17, kThreads);
  AddSumOfWeights(simt::kMaxParameters - 1, kThreads);
  ASSERT_OK(plan.Compile());
  ASSERT_OK(plan.Load());
  EXPECT_EQ(plan.Run().value(), std::vector<float>(kThreads, 30 * 31 * 61 / 6.0));
}

TEST_F(VulkanDeviceTest, SplitsWeightsAtTheAllocationLimit) {
  spy.edit_properties = [](Properties& all) { all.v11.maxMemoryAllocationSize = 16 << 20; };
  AddSumOfWeights(4, /*words=*/1500'000);
  ASSERT_OK(plan.Compile());
  ASSERT_OK(plan.Load());
  EXPECT_EQ(plan.Run().value(), std::vector<float>(kThreads, 0 + 1 + 4 + 9));
}

TEST_F(VulkanDeviceTest, ReadsBackWhatTookSeveralStagingChunks) {
  const std::vector<float> values = Counting(5'000'001);
  const int weights = plan.AddWeights(values);
  ASSERT_OK(LoadCounter());
  std::vector<float> read(values.size());
  ASSERT_OK(plan.device().Read(weights, absl::MakeSpan(read)));
  EXPECT_TRUE(read == values);
}

TEST_F(VulkanDeviceTest, ListsDiscreteGpusFirstAndSoftwareLast) {
  std::vector types = {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                       VK_PHYSICAL_DEVICE_TYPE_CPU};
  spy.device_count = types.size();
  spy.edit_properties = [&](Properties& all) {
    all.core.properties.deviceType = types.back();
    all.core.properties.deviceName[0] = '0' + types.size();
    types.pop_back();
  };
  ASSERT_OK_AND_ASSIGN(const auto devices, ListVulkanDevices());
  ASSERT_EQ(devices.size(), 3);
  for (int index = 0; index < 3; ++index) {
    EXPECT_EQ(devices[index].index, index);
    EXPECT_EQ(devices[index].name[0], '1' + index);
    EXPECT_EQ(devices[index].is_gpu, index < 2);
    EXPECT_EQ(devices[index].details.ends_with("software"), index == 2);
  }
}

TEST_F(VulkanDeviceTest, AvailableMemoryIsPartOfTheHeap) {
  const uint64_t available = OpenVulkanDevice(0).value()->AvailableBytes().value();
  EXPECT_GT(available, 0);
  EXPECT_LT(available, ListVulkanDevices()->front().total_bytes);
}

TEST_F(VulkanDeviceTest, ChoosesAWidthThatBothPlanAndDeviceHave) {
  ASSERT_OK(CompileCounter());
  const auto chosen = [&](uint32_t least, uint32_t most, VkShaderStageFlags pinnable) {
    spy.edit_properties = [&](Properties& all) {
      all.v13.minSubgroupSize = least;
      all.v13.maxSubgroupSize = most;
      all.v13.requiredSubgroupSizeStages = pinnable;
    };
    return MatchPlanToDevice(plan.plan(), FindPhysicalDevices()->front());
  };
  EXPECT_EQ(chosen(8, 32, VK_SHADER_STAGE_COMPUTE_BIT)->subgroup_width, 32);
  EXPECT_EQ(chosen(64, 64, 0)->subgroup_width, 64);
  EXPECT_THAT(chosen(32, 64, 0), FailsWith("cannot fix its subgroup width"));

  plan.plan().kernels[0].binaries[0].variant = 64;
  EXPECT_EQ(chosen(32, 64, VK_SHADER_STAGE_COMPUTE_BIT)->subgroup_width, 64);
  EXPECT_THAT(chosen(32, 32, 0), FailsWith("the plan has no kernels for the subgroup width"));
}

TEST_F(VulkanDeviceTest, NamesAMissingFeature) {
  spy.edit_features = [](Features& all) { all.core.features.shaderInt64 = VK_FALSE; };
  EXPECT_THAT(LoadCounter(), FailsWith("lacks the Vulkan feature shaderInt64"));
}

TEST_F(VulkanDeviceTest, NamesAFeatureFromALaterRelease) {
  plan.plan().required_features.emplace_back("timeTravel");
  EXPECT_THAT(LoadCounter(), FailsWith("lacks the Vulkan feature timeTravel"));
}

TEST_F(VulkanDeviceTest, NamesALimitThatIsTooLow) {
  spy.edit_properties = [](Properties& all) {
    all.core.properties.limits.maxComputeWorkGroupInvocations = 64;
  };
  EXPECT_THAT(LoadCounter(), FailsWith("kernel_0 needs a maxComputeWorkGroupInvocations of 128"));
}

TEST_F(VulkanDeviceTest, RefusesABufferPastTheAllocationLimit) {
  spy.edit_properties = [](Properties& all) { all.v13.maxBufferSize = 32 << 20; };
  plan.AddBuffer(Space::kState, /*words=*/16 << 20);
  EXPECT_THAT(LoadCounter(), FailsWith("a buffer of 64.0 MiB exceeds"));
}

TEST_F(VulkanDeviceTest, ReportsTooLittleMemory) {
  spy.allocation_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  EXPECT_THAT(LoadCounter(), FailsWith("not enough memory; lower the context"));
}

TEST_F(VulkanDeviceTest, ReportsALostDevice) {
  ASSERT_OK(LoadCounter());
  spy.submission_result = VK_ERROR_DEVICE_LOST;
  EXPECT_THAT(plan.Run(), FailsWith("the driver reset the device"));
}

TEST_F(VulkanDeviceTest, ReportsWhyThereIsNoDevice) {
  EXPECT_THAT(OpenVulkanDevice(1), FailsWith("there is no Vulkan device 1"));
  spy.api_version = VK_API_VERSION_1_2;
  EXPECT_THAT(ListVulkanDevices(), FailsWith("lacks Vulkan 1.3; update its driver"));
  spy.device_count = 0;
  EXPECT_THAT(ListVulkanDevices(), FailsWith("found no device"));
}

TEST(VulkanInstanceTest, ReportsAMissingLoader) {
  EXPECT_THAT(CreateInstance("libvulkan-absent.so.1"), FailsWith("the Vulkan loader is missing"));
}

TEST(VulkanInstanceTest, ReportsAMissingDriver) {
  setenv("VK_DRIVER_FILES", (ScratchDirectory() / "absent.json").c_str(), /*overwrite=*/1);
  EXPECT_THAT(CreateInstance("libvulkan.so.1"), FailsWith("no Vulkan driver was found"));
  unsetenv("VK_DRIVER_FILES");
}

void WriteTwiceWithNoBarrier() {
  dup2(STDERR_FILENO, STDOUT_FILENO);  // The layers print to one, and GoogleTest reads the other.
  const PhysicalDevice physical = FindPhysicalDevices()->front();
  const auto context = Context::Open(physical, {}).value();
  const Allocation memory = Allocation::OnHost(*context, 8).value();
  const auto record = [&](VkCommandBuffer commands) {
    RecordCopy(*context, commands, memory.start(), memory.start() + 4, 4);
    RecordCopy(*context, commands, memory.start(), memory.start() + 4, 4);
  };
  context->Record(record).IgnoreError();
}

TEST(ValidationLayersTest, AHazardEndsTheTest) {
  if (std::getenv("VK_LAYER_DEBUG_ACTION") == nullptr) GTEST_SKIP() << "CTest turns the layers on";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(WriteTwiceWithNoBarrier(), testing::KilledBySignal(SIGTRAP), "WRITE-AFTER-WRITE");
}

}  // namespace
}  // namespace llmc::vulkan
