#include "runtime/vulkan/blocks.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "base/arithmetic.h"

namespace llmc::vulkan {
namespace {

// Joins each block to the one before it in its space wherever `should_join` agrees.
std::vector<Block> Join(const std::vector<Block>& blocks,
                        absl::FunctionRef<bool(const Block&, const Block&)> should_join) {
  std::vector<Block> joined;
  for (const Block& next : blocks) {
    if (joined.empty() || joined.back().space != next.space || !should_join(joined.back(), next)) {
      joined.push_back(next);
      continue;
    }
    Block& last = joined.back();
    last.end = std::max(last.end, next.end);
    last.buffers.insert(last.buffers.end(), next.buffers.begin(), next.buffers.end());
  }
  return joined;
}

}  // namespace

std::vector<Block> SplitIntoBlocks(const MemoryLayout& memory, uint64_t most_bytes) {
  std::vector<Block> blocks;
  for (int buffer = 0; buffer < memory.buffers.size(); ++buffer) {
    const auto& [space, offset, bytes] = memory.buffers[buffer];
    if (bytes == 0) continue;
    blocks.push_back({space, offset, offset + RoundUp(bytes, kBufferAlignment), {buffer}});
  }
  std::ranges::stable_sort(blocks, {},
                           [](const Block& block) { return std::pair(block.space, block.begin); });
  const auto overlap = [](const Block& last, const Block& next) { return next.begin < last.end; };
  const auto fit = [&](const Block& last, const Block& next) {
    return next.end - last.begin <= most_bytes;
  };
  return Join(Join(blocks, overlap), fit);
}

}  // namespace llmc::vulkan
