#include "runtime/cuda/step_graph.h"

#include <algorithm>

#include "base/status.h"
#include "runtime/plan/overlap.h"
#include "runtime/plan/step_shape.h"

namespace llmc {

absl::StatusOr<StepGraph> StepGraph::Record(const CudaDriver& driver, const Source& source,
                                            const StepShape& shape, Pacing pacing,
                                            CUstream stream) {
  StepGraph recorded(driver, stream);
  // The relaxed mode lets cuBLASLt load a kernel on its first use without spoiling the capture.
  RETURN_IF_ERROR(driver.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  absl::Status status = recorded.Capture(source, shape, pacing);
  Owned graph(driver.cuGraphDestroy);
  status.Update(driver.cuStreamEndCapture(stream, graph.out()));
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(driver.cuGraphInstantiate(recorded.executable_.out(), graph.get(), /*flags=*/0));
  return recorded;
}

absl::StatusOr<std::vector<LaunchTime>> StepGraph::Times() const {
  std::vector<LaunchTime> times;
  absl::Duration start;
  for (size_t i = 0; i < launches_.size(); ++i) {
    float milliseconds = 0;
    RETURN_IF_ERROR(
        driver_.cuEventElapsedTime(&milliseconds, events_[i].get(), events_[i + 1].get()));
    times.push_back({launches_[i], start, absl::Milliseconds(milliseconds)});
    start += times.back().duration;
  }
  return times;
}

absl::Status StepGraph::Capture(const Source& source, const StepShape& shape, Pacing pacing) {
  std::vector<int> overlapping;
  if (pacing == Pacing::kOverlapped) {
    ASSIGN_OR_RETURN(overlapping, OverlappingLaunches(source.plan, source.memory, shape));
  }
  RETURN_IF_ERROR(CaptureBoundary(pacing));
  for (const int index : ScheduleOf(source.plan, shape)) {
    const Launch& launch = source.plan.launches[index];
    const Start start =
        std::ranges::binary_search(overlapping, index) ? Start::kEarly : Start::kInTurn;
    RETURN_IF_ERROR(InContext(
        source.launcher.Enqueue(launch, shape.rows[launch.extent], start, stream_), launch.name));
    launches_.push_back(index);
    RETURN_IF_ERROR(CaptureBoundary(pacing));
  }
  return absl::OkStatus();
}

absl::Status StepGraph::CaptureBoundary(Pacing pacing) {
  if (pacing != Pacing::kTimed) return absl::OkStatus();
  DriverHandle<CUevent>& event = events_.emplace_back(driver_.cuEventDestroy);
  RETURN_IF_ERROR(driver_.cuEventCreate(event.out(), CU_EVENT_DEFAULT));
  // Only an external event becomes a node of the graph. Any other merely orders the capture.
  return driver_.cuEventRecordWithFlags(event.get(), stream_, CU_EVENT_RECORD_EXTERNAL);
}

}  // namespace llmc
