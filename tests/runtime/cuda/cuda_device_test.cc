#include "runtime/cuda/cuda_device.h"

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <thread>

#include "base/status.h"
#include "runtime/engine.h"
#include "tests/runtime/cuda/on_stand_in.h"
#include "tests/support/files.h"
#include "tests/support/random_model.h"

namespace llmc {
namespace {

using testing::HasSubstr;

// Each token's logits are the token, plus the number of steps before this one.
constexpr char kCountingKernel[] = R"(
    const u32 steps = Load<u32>(state, threadIdx.x);
    if (blockIdx.y == 0) {
      for (u32 row = 0; row < Load<u32>(step, 0); ++row) {
        Store(__int2float_rn(Load<u32>(step, 4 + row) + steps), logits, row * 64 + threadIdx.x);
      }
      Store(steps + 1, state, threadIdx.x);
    })";

class CudaDeviceTest : public OnStandIn {
 protected:
  // The first logit of each row.
  std::vector<float> RunCounting(const std::vector<int32_t>& tokens) {
    const std::vector<float> logits = Run(tokens).value();
    std::vector<float> column;
    for (size_t i = 0; i < logits.size(); i += kWidth) column.push_back(logits[i]);
    return column;
  }

  static absl::StatusOr<std::unique_ptr<Engine>> StartDecoder() {
    ASSIGN_OR_RETURN(const auto file, CompileAndOpen(RandomDecoder({.layers = 1, .form = kF16Form}),
                                                     {.target = Target::kCuda, .variants = {90}}));
    return Engine::Create(file, {.max_outputs = 4});
  }
};

TEST_F(CudaDeviceTest, ListsEveryDevice) {
  Set(stand_in::kDevicesVariable, 2);
  Set(stand_in::kArchitectureVariable, 86);
  Set(stand_in::kMemoryVariable, 1024);
  ASSERT_OK_AND_ASSIGN(const std::vector<DeviceInfo> devices, ListCudaDevices());
  ASSERT_EQ(devices.size(), 2);
  EXPECT_EQ(devices[1].index, 1);
  EXPECT_EQ(devices[1].variant, 86);
  EXPECT_EQ(devices[1].details, "sm_86, CUDA 13.0");
  EXPECT_EQ(devices[1].total_bytes, 1 << 30);
}

TEST_F(CudaDeviceTest, RecordsAGraphForEachBucketAndReplaysItOnNewSteps) {
  ASSERT_OK(PlanKernel(kCountingKernel));
  ASSERT_OK(Load());
  const int captures = Counters().captures;
  EXPECT_THAT(RunCounting({10, 20, 30}), testing::ElementsAre(10, 20, 30));
  EXPECT_THAT(RunCounting({40}), testing::ElementsAre(41));
  EXPECT_THAT(RunCounting({50, 60, 70, 80}), testing::ElementsAre(52, 62, 72, 82));
  EXPECT_THAT(RunCounting({90}), testing::ElementsAre(93));
  EXPECT_EQ(Counters().captures - captures, 2);
}

TEST_F(CudaDeviceTest, WorksFromAnyThread) {
  ASSERT_OK(PlanKernel(kCountingKernel));
  ASSERT_OK(Load());
  std::thread([&] { EXPECT_OK(Run({1})); }).join();
  std::thread([&] { device_.reset(); }).join();
}

TEST_F(CudaDeviceTest, RunsPtxOnALaterGeneration) {
  Set(stand_in::kArchitectureVariable, 120);
  ASSERT_OK(PlanKernel(kCountingKernel));
  ASSERT_OK(Load());
  EXPECT_THAT(RunCounting({5}), testing::ElementsAre(5));
}

TEST_F(CudaDeviceTest, AllocatesNothingAfterLoad) {
  ASSERT_OK_AND_ASSIGN(const auto engine, StartDecoder());
  const int allocations = Counters().allocations;
  for (const auto& [tokens, outputs] : {std::pair{200, 0}, {40, 4}, {5, 1}, {1, 1}}) {
    const std::vector<int32_t> ids(tokens, 7);
    ASSERT_OK(engine->Run({{0, ids, outputs}}));
  }
  EXPECT_GT(allocations, 0);
  EXPECT_EQ(Counters().allocations, allocations);
}

TEST_F(CudaDeviceTest, RefusesAnOldDriver) {
  Set(stand_in::kDriverVersionVariable, 12040);
  EXPECT_THAT(ListCudaDevices(), FailsWith("too old, supporting CUDA 12.4 where 13.0 is needed"));
}

TEST_F(CudaDeviceTest, ReportsThatThereIsNoDevice) {
  Set(stand_in::kDevicesVariable, 0);
  EXPECT_THAT(ListCudaDevices(), FailsWith("found no CUDA device"));
}

TEST_F(CudaDeviceTest, RefusesAnOldGpu) {
  Set(stand_in::kArchitectureVariable, 75);
  EXPECT_THAT(ListCudaDevices(), FailsWith("is sm_75, and the CUDA target needs sm_80 or later"));
}

TEST_F(CudaDeviceTest, RefusesAPlanForNewerGpus) {
  Set(stand_in::kArchitectureVariable, 86);
  ASSERT_OK(PlanKernel(kCountingKernel, 90));
  EXPECT_THAT(Load(), FailsWith("Compile it again with --arch sm_86"));
}

TEST_F(CudaDeviceTest, ReportsAnAllocationThatFails) {
  Set(stand_in::kMemoryVariable, 1);
  ASSERT_OK(PlanKernel(kCountingKernel));
  plan_.buffers.back().size->fixed = 2 << 20;
  EXPECT_THAT(Load(), FailsWith("cannot allocate 2.0 MiB of GPU memory for the KV cache"));
  EXPECT_EQ(device_->AvailableBytes().value(), 0);
}

// The loader reads its path only when a process starts, so these run in a new one. There, an empty
// file comes before any real library of its name.
class MissingLibraryDeathTest : public OnStandIn {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
  void TearDown() override {}

  void ExpectErrorWithout(const std::string& library, const std::function<absl::Status()>& action,
                          const std::string& error) {
    auto directory = std::make_unique<ScratchDirectory>();
    WriteFile(*directory / library, "");
    if (library != "libcuda.so.1") {
      std::filesystem::create_symlink(LLMC_STAND_IN, *directory / "libcuda.so.1");
    }
    setenv("LD_LIBRARY_PATH", directory->path().c_str(), /*overwrite=*/1);
    const auto report = [&] {
      std::cerr << action();
      directory.reset();
      std::_Exit(0);
    };
    EXPECT_EXIT(report(), testing::ExitedWithCode(0), HasSubstr(error));
    unsetenv("LD_LIBRARY_PATH");
  }
};

TEST_F(MissingLibraryDeathTest, Driver) {
  const auto list = [] { return ListCudaDevices().status(); };
  ExpectErrorWithout("libcuda.so.1", list, "cannot load the CUDA driver");
}

TEST_F(MissingLibraryDeathTest, Nvrtc) {
  const auto compile = [&] { return PlanKernel(""); };
  ExpectErrorWithout("libnvrtc.so.13", compile, "cannot load NVRTC");
}

TEST_F(MissingLibraryDeathTest, CublasLtMattersOnlyToAPlanThatUsesIt) {
  const auto load_without_and_with_gemm = [&] {
    if (!PlanKernel("").ok() || !Load().ok()) return absl::InternalError("failed too soon");
    plan_.launches[0].call.Set(GemmCall{});
    return Load();
  };
  ExpectErrorWithout("libcublasLt.so.13", load_without_and_with_gemm, "cannot load cuBLASLt");
}

}  // namespace
}  // namespace llmc
