// A step's schedule, recorded as a CUDA graph.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/launcher.h"
#include "runtime/device.h"

namespace llmc {

// What lies between one launch and the next.
enum class Pacing {
  kSerial,      // The first ends before the second starts.
  kOverlapped,  // Only the second's dependency wait, wherever the overlap checker allows it.
  kTimed,       // An event. The GPU reads its own clock, and never waits for the host.
};

class StepGraph {
 public:
  // What recording needs.
  struct Source {
    const Plan& plan;
    const MemoryLayout& memory;
    const Launcher& launcher;
  };

  static absl::StatusOr<StepGraph> Record(const CudaDriver& driver, const Source& source,
                                          const StepShape& shape, Pacing pacing, CUstream stream);

  absl::Status Enqueue() const { return driver_.cuGraphLaunch(executable_.get(), stream_); }

  // Of a timed graph's last run, once that has ended. Neighbours share an event, so each duration
  // includes the gap before its launch.
  absl::StatusOr<std::vector<LaunchTime>> Times() const;

 private:
  StepGraph(const CudaDriver& driver, CUstream stream) : driver_(driver), stream_(stream) {}

  absl::Status Capture(const Source& source, const StepShape& shape, Pacing pacing);
  absl::Status CaptureBoundary(Pacing pacing);

  const CudaDriver& driver_;
  CUstream stream_;
  std::vector<int> launches_;
  std::vector<DriverHandle<CUevent>> events_;  // If timed: before each launch, and after the last.
  DriverHandle<CUgraphExec> executable_{driver_.cuGraphExecDestroy};
};

}  // namespace llmc
