#include "runtime/cuda/upload.h"

#include <numeric>

#include "tests/runtime/cuda/bare_context.h"
#include "tests/runtime/cuda/on_stand_in.h"

namespace llmc {
namespace {

using UploadTest = OnStandIn;

// The stand-in copies as late as it may, so a pinned buffer that is refilled too soon shows here.
TEST_F(UploadTest, DeliversEveryByteThroughFewerBuffersThanChunks) {
  BareContext gpu;
  for (const size_t words : {0, 1, (10 << 20) + 3}) {
    std::vector<uint32_t> file(words);
    std::iota(file.begin(), file.end(), 1);
    const CUdeviceptr to = gpu.Write(std::vector<uint32_t>(words));
    const int allocations = Counters().allocations;
    ASSERT_OK(Upload(gpu.driver, gpu.context, {reinterpret_cast<uint8_t*>(file.data()), 4 * words},
                     to, gpu.stream.get()));
    EXPECT_LE(Counters().allocations - allocations, 16);
    EXPECT_TRUE(gpu.Read<uint32_t>(to, words) == file) << words;
  }
}

TEST_F(UploadTest, ReportsAFailedCopy) {
  BareContext gpu;
  const CUdeviceptr too_small = gpu.Write(std::vector<uint8_t>(3 << 20));
  EXPECT_THAT(
      Upload(gpu.driver, gpu.context, std::vector<uint8_t>(8 << 20), too_small, gpu.stream.get()),
      FailsWith("cuMemcpyHtoDAsync"));
}

}  // namespace
}  // namespace llmc
