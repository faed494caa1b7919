// Keeps a device's queue of sampling steps full, so that it never waits for the host.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "runtime/device.h"

namespace llmc {

class StepsAhead {
 public:
  // The queue must have been started with `first`. No more than `count` steps are run.
  StepsAhead(StepQueue& queue, const Step& first, int count);
  StepsAhead(const StepsAhead&) = delete;
  StepsAhead& operator=(const StepsAhead&) = delete;
  // Waits for the steps whose tokens were never asked for, and ignores how they went.
  ~StepsAhead();

  // Gives the token that the next step draws for each row.
  absl::Status Next(absl::Span<int32_t> tokens);

 private:
  absl::Status Push();

  StepQueue& queue_;
  Step next_;  // The next to be pushed, but for its tokens and slots.
  int count_;
  int pushed_ = 0;
  int popped_ = 0;
};

}  // namespace llmc
