#include "runtime/plan/placement.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "runtime/plan/step.h"

namespace llmc {
namespace {

struct Tenant {
  int buffer;
  uint64_t bytes;  // Aligned.
  int first_use;
  int last_use;
  uint64_t offset = 0;

  uint64_t end() const { return offset + bytes; }
  uint64_t lifetime() const { return last_use - first_use + 1; }
  bool Overlaps(const Tenant& other) const {
    return first_use <= other.last_use && other.first_use <= last_use;
  }
};

uint64_t ArenaEnd(const std::vector<Tenant>& tenants) {
  uint64_t end = 0;
  for (const Tenant& tenant : tenants) end = std::max(end, tenant.end());
  return end;
}

// Places tenants in their order, each in the tightest gap that is free throughout its lifetime.
void PlaceInOrder(std::vector<Tenant>& tenants) {
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  for (auto tenant = tenants.begin(); tenant != tenants.end(); ++tenant) {
    taken.clear();
    for (auto earlier = tenants.begin(); earlier != tenant; ++earlier) {
      if (earlier->Overlaps(*tenant)) taken.emplace_back(earlier->offset, earlier->end());
    }
    std::ranges::sort(taken);

    constexpr uint64_t kNoGap = std::numeric_limits<uint64_t>::max();
    uint64_t tightest = kNoGap;
    uint64_t free_from = 0;
    for (const auto& [begin, end] : taken) {
      if (begin >= free_from + tenant->bytes && begin - free_from < tightest) {
        tightest = begin - free_from;
        tenant->offset = free_from;
      }
      free_from = std::max(free_from, end);
    }
    if (tightest == kNoGap) tenant->offset = free_from;
  }
}

// Largest first often reaches the peak. Where it does not, other orders are tried, and within each
// the tenants that were stranded above the peak go first in the next attempt.
std::vector<Tenant> PackArena(std::vector<Tenant> tenants, uint64_t peak_live_bytes) {
  using Priority = uint64_t (*)(const Tenant&);
  constexpr Priority kPriorities[] = {
      [](const Tenant& each) { return each.bytes; },
      [](const Tenant& each) { return each.bytes * each.lifetime(); },
      [](const Tenant& each) { return each.lifetime(); },
  };
  constexpr int kAttempts = 4;
  const uint64_t good_enough = peak_live_bytes + peak_live_bytes / 50;

  std::vector<Tenant> best;
  for (const Priority priority : kPriorities) {
    std::ranges::sort(tenants, {}, &Tenant::buffer);
    std::ranges::stable_sort(tenants, std::greater(), priority);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      PlaceInOrder(tenants);
      if (ArenaEnd(tenants) <= good_enough) return tenants;
      if (best.empty() || ArenaEnd(tenants) < ArenaEnd(best)) best = tenants;
      std::ranges::stable_partition(tenants,
                                    [&](const Tenant& each) { return each.end() > good_enough; });
    }
  }
  return best;
}

uint64_t PeakLiveBytes(const std::vector<Tenant>& tenants, size_t launches) {
  std::vector<uint64_t> live(launches + 1);
  for (const Tenant& tenant : tenants) {
    for (int time = tenant.first_use; time <= tenant.last_use; ++time) live[time] += tenant.bytes;
  }
  return std::ranges::max(live);
}

std::vector<bool> BuffersInUse(const Plan& plan, RowCounts most_rows) {
  std::vector<bool> used(plan.buffers.size());
  for (const Launch& launch : plan.launches) {
    if (launch.min_rows > most_rows[launch.extent]) continue;
    for (const Argument& argument : launch.arguments) used[argument.buffer] = true;
  }
  return used;
}

uint64_t BytesFor(const BufferSize& size, uint64_t rows, const Limits& limits) {
  return size.fixed + size.per_row * rows * (size.per_context ? limits.context : 1) +
         size.per_sequence * limits.sequences;
}

}  // namespace

MemoryLayout PlaceBuffers(const Plan& plan, const Limits& limits, ArenaReuse reuse) {
  const uint64_t slots = static_cast<uint64_t>(limits.context) * limits.sequences;
  const int end_of_step = static_cast<int>(plan.launches.size());
  const std::vector<bool> used = BuffersInUse(plan, limits.rows);

  MemoryLayout memory{.limits = limits, .weight_bytes = WeightBytes(plan)};
  memory.step_bytes = sizeof(Step) + slots / kPageTokens * sizeof(int32_t);
  std::vector<Tenant> tenants;
  for (int index = 0; index < plan.buffers.size(); ++index) {
    const Buffer& buffer = plan.buffers[index];
    Placement& place = memory.buffers.emplace_back(Placement{.space = buffer.space});
    switch (buffer.space) {
      case Space::kStep:
        place.bytes = memory.step_bytes;
        break;
      case Space::kWeights:
        place.offset = plan.weights[buffer.weight].offset;
        place.bytes = plan.weights[buffer.weight].bytes;
        break;
      case Space::kState:
      case Space::kHost: {
        uint64_t& end = buffer.space == Space::kState ? memory.state_bytes : memory.host_bytes;
        place.offset = end;
        place.bytes = BytesFor(*buffer.size, slots, limits);
        end += RoundUp(place.bytes, kBufferAlignment);
        break;
      }
      case Space::kArena:
        if (!used[index]) break;
        place.bytes = BytesFor(*buffer.size, limits.rows[buffer.size->extent], limits);
        const bool kept = index == plan.logits || reuse == ArenaReuse::kKeepAll;
        tenants.push_back({index, RoundUp(place.bytes, kBufferAlignment), buffer.first_use,
                           kept ? end_of_step : buffer.last_use});
        break;
    }
  }

  memory.peak_live_bytes = PeakLiveBytes(tenants, plan.launches.size());
  tenants = PackArena(std::move(tenants), memory.peak_live_bytes);
  for (const Tenant& tenant : tenants) memory.buffers[tenant.buffer].offset = tenant.offset;
  memory.arena_bytes = ArenaEnd(tenants);
  return memory;
}

uint64_t StateBytesPerToken(const Plan& plan) {
  uint64_t bytes = 0;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.space == Space::kState) bytes += buffer.size->per_row;
  }
  return bytes;
}

}  // namespace llmc
