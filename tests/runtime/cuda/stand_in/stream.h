// The stand-in's streams, which do their work as late as they may.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace llmc::stand_in {

struct Work {
  std::function<void()> run;
  // What it adds to the clock that events read. This is a count, such as of blocks, and no timing.
  uint64_t microseconds = 1;
  bool is_kernel = false;   // One of a plan's, as opposed to a library's.
  CUevent event = nullptr;  // Reached once it has run.
};

}  // namespace llmc::stand_in

struct CUstream_st {
  struct Capture {
    std::vector<llmc::stand_in::Work> work;
    bool spoiled = false;
  };

  void Enqueue(llmc::stand_in::Work work);
  void RunNext();
  // Runs the pending work, which is an error during a capture.
  CUresult Synchronize();

  bool CapturedKernelLast() const {
    return capture && !capture->work.empty() && capture->work.back().is_kernel;
  }

  std::deque<llmc::stand_in::Work> pending;
  std::optional<Capture> capture;
};
