#include "runtime/vulkan/transfer.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/parallel.h"
#include "runtime/read_ahead.h"

namespace llmc::vulkan {
namespace {

constexpr uint64_t kChunkBytes = 8 << 20;
constexpr uint64_t kReadAheadBytes = 4 * kChunkBytes;

// One thread copies out of the page cache several times slower than the bus takes it.
void CopyInParallel(absl::Span<const uint8_t> from, uint8_t* to) {
  constexpr size_t kPieceBytes = kChunkBytes / 4;
  const size_t pieces = CeilDiv(from.size(), kPieceBytes);
  if (pieces == 0) return;
  ParallelFor(pieces, pieces, [&](size_t piece) {
    std::ranges::copy(from.subspan(piece * kPieceBytes, kPieceBytes), to + piece * kPieceBytes);
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace

absl::StatusOr<Transfers> Transfers::Create(const Context& context) {
  ASSIGN_OR_RETURN(Allocation staging, Allocation::OnHost(context, 2 * kChunkBytes));
  return Transfers(context, std::move(staging));
}

absl::Status Transfers::Upload(absl::Span<const uint8_t> bytes, Location to) const {
  const auto slot = [](uint64_t offset) { return offset % (2 * kChunkBytes); };
  const auto chunk = [&](uint64_t offset) {
    return bytes.subspan(std::min(offset, bytes.size()), kChunkBytes);
  };
  const auto stage = [&](uint64_t offset) {
    StartReading(chunk(offset + kReadAheadBytes));
    CopyInParallel(chunk(offset), staging_.start().mapped + slot(offset));
  };
  StartReading(bytes.subspan(0, kReadAheadBytes));
  stage(0);
  for (uint64_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
    const auto copy = [&](VkCommandBuffer commands) {
      RecordCopy(*context_, commands, staging_.start() + slot(offset), to + offset,
                 chunk(offset).size());
    };
    RETURN_IF_ERROR(Execute(copy, [&] { stage(offset + kChunkBytes); }));
  }
  return absl::OkStatus();
}

absl::Status Transfers::Download(Location from, absl::Span<uint8_t> bytes) const {
  for (uint64_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
    const absl::Span<uint8_t> chunk = bytes.subspan(offset, kChunkBytes);
    RETURN_IF_ERROR(Execute([&](VkCommandBuffer commands) {
      RecordCopy(*context_, commands, from + offset, staging_.start(), chunk.size());
    }));
    std::copy_n(static_cast<const uint8_t*>(staging_.mapped()), chunk.size(), chunk.data());
  }
  return absl::OkStatus();
}

absl::Status Transfers::Zero(Location start, uint64_t bytes) const {
  return Execute([&](VkCommandBuffer commands) {
    context_->api().vkCmdFillBuffer(commands, start.buffer, start.offset, bytes, 0);
  });
}

absl::Status Transfers::Execute(absl::FunctionRef<void(VkCommandBuffer)> record,
                                absl::FunctionRef<void()> meanwhile) const {
  const auto between_barriers = [&](VkCommandBuffer commands) {
    context_->Barrier(commands, kKernels | kCopies, kCopies);
    record(commands);
    context_->Barrier(commands, kCopies, kHostReads);
  };
  ASSIGN_OR_RETURN(const Owned<VkCommandBuffer> commands, context_->Record(between_barriers));
  RETURN_IF_ERROR(context_->Submit(commands.get()));
  meanwhile();
  return context_->WaitUntilIdle();
}

}  // namespace llmc::vulkan
