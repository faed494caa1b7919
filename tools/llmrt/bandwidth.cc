#include "tools/llmrt/bandwidth.h"

#include <algorithm>
#include <cstring>

#include "base/byte_count.h"
#include "base/status.h"
#include "runtime/cpu/anonymous_memory.h"
#include "runtime/cpu/cache_line.h"
#include "runtime/cpu/cpu_device.h"
#include "runtime/cpu/host.h"
#include "runtime/cuda/driver.h"
#include "runtime/text/stopwatch.h"
#include "runtime/vulkan/allocation.h"

namespace llmc {
namespace {

// Far more than a cache holds.
constexpr uint64_t kStreamedBytes = 512 << 20;

// In bytes a second. The first pass is slow, since it touches the memory.
absl::StatusOr<double> BestSpeed(uint64_t bytes, absl::FunctionRef<absl::Status()> pass) {
  constexpr int kPasses = 4;
  absl::Duration best = absl::InfiniteDuration();
  for (int i = 0; i < kPasses; ++i) {
    Stopwatch stopwatch;
    RETURN_IF_ERROR(pass());
    best = std::min(best, stopwatch.Lap());
  }
  return bytes / absl::ToDoubleSeconds(best);
}

absl::StatusOr<Bandwidth> MeasureCpuReads(int threads) {
  constexpr uint64_t kPieceBytes = 1 << 20;
  if (cpu::Host().AvailableMemory() < 2 * kStreamedBytes) {
    return Unsupported("measuring memory's speed needs ", FormatBytes(2 * kStreamedBytes), " free");
  }
  ASSIGN_OR_RETURN(const auto pool, StartCpuThreads(threads));
  ASSIGN_OR_RETURN(const auto memory, cpu::MapAnonymous(kStreamedBytes, cpu::PageSize::kHuge));
  std::memset(memory.get(), 1, kStreamedBytes);  // Untouched pages are all the same one.
  double speed = 0;
  // Processors differ in how many streams at once keep memory busiest.
  for (const uint64_t streams : {1, 2, 4, 8}) {
    const uint64_t spacing = kPieceBytes / streams;
    const auto read = [&] {
      pool->ParallelFor(kStreamedBytes / kPieceBytes, [&](int piece, int /*thread*/) {
        const volatile uint8_t* bytes = memory.get() + piece * kPieceBytes;
        for (uint64_t first = 0; first < spacing; first += cpu::kCacheLine) {
          for (uint64_t i = first; i < kPieceBytes; i += spacing) static_cast<void>(bytes[i]);
        }
      });
      return absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const double own_speed, BestSpeed(kStreamedBytes, read));
    speed = std::max(speed, own_speed);
  }
  return Bandwidth{speed, absl::StrCat("measured by reading ", FormatBytes(kStreamedBytes))};
}

absl::StatusOr<Bandwidth> StatedCudaPeak(int index) {
  ASSIGN_OR_RETURN(const CudaDriver driver, CudaDriver::Load());
  CUdevice device = 0;
  RETURN_IF_ERROR(driver.cuDeviceGet(&device, index));
  int kilohertz = 0;
  int bits = 0;
  const auto& get_attribute = driver.cuDeviceGetAttribute;
  if (!get_attribute(&kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device).ok() ||
      !get_attribute(&bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device).ok() ||
      kilohertz == 0 || bits == 0) {
    return Unsupported("the driver states none");
  }
  constexpr double kTransfersPerClock = 2;
  return Bandwidth{kTransfersPerClock * kilohertz * 1000 * bits / 8,
                   "the peak that the device's memory clock and bus width state"};
}

// Vulkan states no peak.
absl::StatusOr<Bandwidth> MeasureVulkanCopies(int index) {
  constexpr uint64_t kHalf = kStreamedBytes / 2;
  ASSIGN_OR_RETURN(const auto devices, vulkan::FindPhysicalDevices());
  // On a GPU, one copy is over too soon to hide the cost of submitting it.
  const int copies = devices[index].type() == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 16;
  vulkan::Features features;
  features.v12.bufferDeviceAddress = VK_TRUE;
  ASSIGN_OR_RETURN(const auto context, vulkan::Context::Open(devices[index], features));
  ASSIGN_OR_RETURN(const auto memory, vulkan::Allocation::OnDevice(*context, kStreamedBytes));
  const auto record = [&](VkCommandBuffer commands) {
    for (int i = 0; i < copies; ++i) {
      const uint64_t from = i % 2 * kHalf;
      context->Barrier(commands, vulkan::kCopies, vulkan::kCopies);
      RecordCopy(*context, commands, memory.start() + from, memory.start() + (kHalf - from), kHalf);
    }
  };
  ASSIGN_OR_RETURN(const auto commands, context->Record(record));
  const auto copy = [&]() -> absl::Status {
    RETURN_IF_ERROR(context->Submit(commands.get()));
    return context->WaitUntilIdle();
  };
  ASSIGN_OR_RETURN(const double speed, BestSpeed(copies * kStreamedBytes, copy));
  return Bandwidth{speed, "measured by copying, as bytes read plus bytes written"};
}

}  // namespace

absl::StatusOr<Bandwidth> FindBandwidth(const DeviceInfo& device, int threads) {
  if (device.target == Target::kCpu) return MeasureCpuReads(threads);
  if (device.target == Target::kCuda) return StatedCudaPeak(device.index);
  return MeasureVulkanCopies(device.index);
}

}  // namespace llmc
