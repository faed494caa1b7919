#include "runtime/cuda/upload.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "base/parallel.h"
#include "runtime/read_ahead.h"

namespace llmc {
namespace {

// One thread copies out of the page cache several times slower than PCIe 5 takes it.
constexpr unsigned kThreads = 8;
// Long enough that a transfer's start does not matter. Pinning more memory would itself take time.
constexpr size_t kChunkBytes = 2 << 20;
constexpr size_t kReadAheadBytes = 2 * kThreads * kChunkBytes;

// Pinned memory for one chunk, allocated on first use.
class StagingBuffer {
 public:
  explicit StagingBuffer(const CudaDriver& driver) : driver_(driver) {}

  absl::Status Send(absl::Span<const uint8_t> chunk, CUdeviceptr to, CUstream stream) {
    if (pinned_.get() == nullptr) {
      RETURN_IF_ERROR(driver_.cuMemAllocHost(pinned_.out(), kChunkBytes));
      RETURN_IF_ERROR(driver_.cuEventCreate(sent_.out(), CU_EVENT_DISABLE_TIMING));
    }
    RETURN_IF_ERROR(Wait());
    std::memcpy(pinned_.get(), chunk.data(), chunk.size());
    RETURN_IF_ERROR(driver_.cuMemcpyHtoDAsync(to, pinned_.get(), chunk.size(), stream));
    return driver_.cuEventRecordWithFlags(sent_.get(), stream, CU_EVENT_RECORD_DEFAULT);
  }

  // Until the last chunk has arrived.
  absl::Status Wait() const {
    return sent_.get() == nullptr ? absl::OkStatus() : driver_.cuEventSynchronize(sent_.get());
  }

 private:
  const CudaDriver& driver_;
  DriverHandle<void*> pinned_{driver_.cuMemFreeHost};
  DriverHandle<CUevent> sent_{driver_.cuEventDestroy};
};

}  // namespace

absl::Status Upload(const CudaDriver& driver, const CudaContext& context,
                    absl::Span<const uint8_t> from, CUdeviceptr to, CUstream stream) {
  const auto chunk_at = [&](size_t offset) {
    return from.subspan(std::min(offset, from.size()), kChunkBytes);
  };
  std::atomic<size_t> next_offset = 0;
  return ParallelFor(kThreads, kThreads, [&](size_t /*thread*/) {
    absl::Status status = context.MakeCurrent();
    // One is filled while the other is sent.
    std::array buffers = {StagingBuffer(driver), StagingBuffer(driver)};
    for (size_t turn = 0; status.ok(); ++turn) {
      const size_t offset = next_offset.fetch_add(kChunkBytes);
      if (offset >= from.size()) break;
      StartReading(chunk_at(offset + kReadAheadBytes));
      status = buffers[turn % buffers.size()].Send(chunk_at(offset), to + offset, stream);
    }
    for (const StagingBuffer& buffer : buffers) status.Update(buffer.Wait());
    return status;
  });
}

}  // namespace llmc
