#include "runtime/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>

#include "base/status.h"
#include "hwy/cache_control.h"

namespace llmc::cpu {
namespace {

// Long enough to last from one step of a generation to the next.
constexpr std::chrono::milliseconds kIdleBeforeSleep{2};

void PrefetchSome(absl::Span<const uint8_t>& wanted) {
  const size_t bytes = std::min<size_t>(4 * kCacheLine, wanted.size());
  for (size_t offset = 0; offset < bytes; offset += kCacheLine) hwy::Prefetch(&wanted[offset]);
  wanted.remove_prefix(bytes);
}

// Prefetches what is wanted, spins for some microseconds, and then offers the core to any thread
// that is waiting for one.
bool SpinUntil(const auto& is_ready, absl::Span<const uint8_t>& wanted) {
  constexpr int kSpins = 256;
  for (int spin = 0; spin < kSpins;) {
    if (is_ready()) return true;
    if (wanted.empty()) {
      hwy::Pause();
      ++spin;
    } else {
      PrefetchSome(wanted);
    }
  }
  std::this_thread::yield();
  return false;
}

bool SpinBrieflyUntil(const auto& is_ready, absl::Span<const uint8_t>& wanted) {
  if (SpinUntil(is_ready, wanted)) return true;
  const auto deadline = std::chrono::steady_clock::now() + kIdleBeforeSleep;
  while (std::chrono::steady_clock::now() < deadline) {
    if (SpinUntil(is_ready, wanted)) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ThreadPool>> ThreadPool::Create(int threads) {
  std::unique_ptr<ThreadPool> pool(new ThreadPool(threads));
  try {
    for (int thread = 1; thread < threads; ++thread) {
      pool->workers_.emplace_back(&ThreadPool::Work, pool.get(), thread);
    }
  } catch (const std::system_error& error) {
    return absl::ResourceExhaustedError(absl::StrCat("cannot start ", threads, " threads (",
                                                     error.what(), "); ask for fewer with -t"));
  }
  return pool;
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  Announce();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::ParallelFor(int count, Body body) {
  if (count == 1 || workers_.empty()) {
    for (int item = 0; item < count; ++item) body(item, 0);
    return;
  }
  unfinished_.store(count, std::memory_order_relaxed);
  body_.emplace(body);
  for (int thread = 0; thread < threads(); ++thread) {
    shares_[thread].unclaimed.store({FirstItemOf(thread, count), FirstItemOf(thread + 1, count)},
                                    std::memory_order_release);
  }
  Announce();
  RunItems(0);
  while (!SpinUntil([&] { return unfinished_.load(std::memory_order_acquire) == 0; },
                    shares_[0].wanted)) {
  }
}

bool ThreadPool::IsPastItsShare(int thread) const {
  const Range range = shares_[thread].unclaimed.load(std::memory_order_relaxed);
  return !workers_.empty() && range.begin >= range.end;
}

void ThreadPool::Announce() {
  ++generation_;
  if (sleepers_ > 0) generation_.notify_all();
}

void ThreadPool::Work(int thread) {
  for (uint32_t seen = 0;;) {
    if (!SpinBrieflyUntil([&] { return generation_ != seen; }, shares_[thread].wanted)) {
      ++sleepers_;
      generation_.wait(seen);
      --sleepers_;
    }
    seen = generation_;
    if (stopping_) return;
    RunItems(thread);
  }
}

void ThreadPool::RunItems(int thread) {
  for (int distance = 0; distance < threads(); ++distance) {
    std::atomic<Range>& share = shares_[(thread + distance) % threads()].unclaimed;
    const bool is_own = distance == 0;
    int finished = 0;
    for (Range range = share.load(); range.begin < range.end;) {
      const Range rest =
          is_own ? Range{range.begin + 1, range.end} : Range{range.begin, range.end - 1};
      if (!share.compare_exchange_weak(range, rest)) continue;
      (*body_)(is_own ? range.begin : rest.end, thread);
      ++finished;
      range = share.load();
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }
}

}  // namespace llmc::cpu
