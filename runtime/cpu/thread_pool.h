// Runs loops on several threads, at a cost small enough for a few of them in every layer.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/cpu/cache_line.h"

namespace llmc::cpu {

// Each thread starts on a contiguous share of a loop, so that it streams through memory, and then
// steals from the ends of the others' shares. A loop waits for its items and never for a thread, so
// a worker that is asleep or has no core holds nobody up.
class ThreadPool {
 public:
  using Body = absl::FunctionRef<void(int item, int thread)>;

  // `threads` includes the caller's, which is thread 0.
  static absl::StatusOr<std::unique_ptr<ThreadPool>> Create(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return static_cast<int>(shares_.size()); }

  // Calls `body` once for each item below `count`, and returns when all have finished.
  void ParallelFor(int count, Body body);

  // Where a thread's share of a loop starts.
  int FirstItemOf(int thread, int count) const { return int64_t{thread} * count / threads(); }

  // These are for a loop's body, about its own thread.
  bool IsPastItsShare(int thread) const;  // A thread that works alone has none.
  // The thread will prefetch these bytes whenever it has to wait.
  void PrefetchWhenIdle(int thread, absl::Span<const uint8_t> bytes) {
    shares_[thread].wanted = bytes;
  }

 private:
  struct alignas(8) Range {
    int32_t begin = 0;
    int32_t end = 0;
  };
  struct alignas(kIsolated) Share {
    std::atomic<Range> unclaimed;
    alignas(kIsolated) absl::Span<const uint8_t> wanted;
  };

  explicit ThreadPool(int threads) : shares_(threads) {}

  void Announce();
  void Work(int thread);
  void RunItems(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;

  alignas(kIsolated) std::atomic<uint32_t> generation_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::optional<Body> body_;  // Valid for whoever has claimed an item and not yet reported it.

  alignas(kIsolated) std::atomic<int> unfinished_ = 0;
};

}  // namespace llmc::cpu
