#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/status.h"

namespace llmc {

// Calls `work` for each index below `count`, starting them in order on up to a thread a core. After
// an error, some indices may be left out.
inline absl::Status ParallelFor(size_t count, unsigned max_threads,
                                absl::FunctionRef<absl::Status(size_t)> work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&]() -> absl::Status {
    for (size_t index = next++; index < count; index = next++) RETURN_IF_ERROR(work(index));
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> workers(
      std::clamp(std::thread::hardware_concurrency(), 1U, max_threads));
  for (auto& worker : workers) worker = std::async(std::launch::async, take_turns);
  absl::Status status;
  for (auto& worker : workers) status.Update(worker.get());
  return status;
}

}  // namespace llmc
