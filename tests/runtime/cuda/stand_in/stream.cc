// Streams, events and graphs, with the rules that cuda.h states.
#include "tests/runtime/cuda/stand_in/stream.h"

#include <utility>

#include "tests/runtime/cuda/stand_in/state.h"

struct CUevent_st {
  bool is_timed;
  CUstream stream = nullptr;  // Null until it is recorded.
  int pending_records = 0;
  uint64_t microseconds = 0;
};

struct CUgraph_st {
  std::vector<llmc::stand_in::Work> work;
};

struct CUgraphExec_st {
  std::vector<llmc::stand_in::Work> work;
};

namespace llmc::stand_in {
namespace {

uint64_t clock_microseconds = 0;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style.
extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
  *stream = Create(CUstream_st{});
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  return stream->Synchronize();
}

CUresult cuStreamDestroy(CUstream stream) { return DestroyInContext(stream); }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  STAND_IN_REQUIRE(mode == CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_NOT_SUPPORTED);
  STAND_IN_REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
  stream->capture = CUstream_st::Capture{};
  ++state.counters.captures;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  STAND_IN_REQUIRE(stream->capture.has_value(), CUDA_ERROR_ILLEGAL_STATE);
  CUstream_st::Capture capture = *std::exchange(stream->capture, std::nullopt);
  *graph = nullptr;
  STAND_IN_REQUIRE(!capture.spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  *graph = Create(CUgraph_st{std::move(capture.work)});
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUgraph_st>(graph) && flags == 0, CUDA_ERROR_INVALID_VALUE);
  *executable = Create(CUgraphExec_st{graph->work});
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUgraphExec_st>(executable), CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  STAND_IN_REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  for (const Work& work : executable->work) {
    STAND_IN_REQUIRE(work.event == nullptr || Find<CUevent_st>(work.event),
                     CUDA_ERROR_INVALID_VALUE);
    stream->Enqueue(work);
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return DestroyInContext(graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return DestroyInContext(executable); }

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(flags == CU_EVENT_DEFAULT || flags == CU_EVENT_DISABLE_TIMING,
                   CUDA_ERROR_NOT_SUPPORTED);
  *event = Create(CUevent_st{.is_timed = flags == CU_EVENT_DEFAULT});
  return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUevent_st>(event) && Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  // In a capture, an event that is not external would never be reached.
  STAND_IN_REQUIRE(flags == (stream->capture ? CU_EVENT_RECORD_EXTERNAL : CU_EVENT_RECORD_DEFAULT),
                   CUDA_ERROR_INVALID_VALUE);
  stream->Enqueue({.run = [] {}, .microseconds = 0, .event = event});
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUevent_st>(event), CUDA_ERROR_INVALID_HANDLE);
  while (event->pending_records > 0) event->stream->RunNext();
  return state.fault;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  STAND_IN_REQUIRE_CONTEXT();
  for (CUevent event : {start, end}) {
    STAND_IN_REQUIRE(Find<CUevent_st>(event) && event->is_timed && event->stream,
                     CUDA_ERROR_INVALID_HANDLE);
    STAND_IN_REQUIRE(event->pending_records == 0, CUDA_ERROR_NOT_READY);
  }
  *milliseconds = static_cast<int64_t>(end->microseconds - start->microseconds) / 1000.0F;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return DestroyInContext(event); }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace llmc::stand_in

using llmc::stand_in::clock_microseconds;
using llmc::stand_in::Find;
using llmc::stand_in::state;
using llmc::stand_in::Work;

void CUstream_st::Enqueue(Work work) {
  if (capture) {
    capture->work.push_back(std::move(work));
    return;
  }
  if (work.event != nullptr) {
    work.event->stream = this;
    ++work.event->pending_records;
  }
  pending.push_back(std::move(work));
}

void CUstream_st::RunNext() {
  const Work work = std::move(pending.front());
  pending.pop_front();
  if (state.fault == CUDA_SUCCESS) work.run();
  clock_microseconds += work.microseconds;
  if (CUevent event = Find<CUevent_st>(work.event)) {
    --event->pending_records;
    event->microseconds = clock_microseconds;
  }
}

CUresult CUstream_st::Synchronize() {
  if (capture) capture->spoiled = true;
  STAND_IN_REQUIRE(!capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  while (!pending.empty()) RunNext();
  return state.fault;
}
