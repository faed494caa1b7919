#include "tests/runtime/cuda/stand_in/state.h"

#include <cstdlib>
#include <utility>

namespace llmc::stand_in {

State state;
thread_local bool context_is_current = false;

CUresult Refuse(CUresult error, std::string reason) {
  if (state.fault == CUDA_SUCCESS) state.last_error = std::move(reason);
  return error;
}

void Fault(CUresult error, std::string reason) {
  if (state.fault == CUDA_SUCCESS) state.fault = Refuse(error, std::move(reason));
}

CUresult CheckContext() {
  STAND_IN_REQUIRE(state.initialized, CUDA_ERROR_NOT_INITIALIZED);
  STAND_IN_REQUIRE(state.context_shares > 0 && context_is_current, CUDA_ERROR_INVALID_CONTEXT);
  return state.fault;
}

int Setting(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoi(text);
}

int Architecture() { return Setting(kArchitectureVariable, 90); }

Counters ReadStandInCounters() {
  Counters counters = state.counters;
  counters.live_objects += state.context_shares + state.objects.size();
  return counters;
}

}  // namespace llmc::stand_in

using llmc::stand_in::state;
using llmc::stand_in::Work;

void CUstream_st::Enqueue(Work work) {
  (capture ? capture->work : pending).push_back(std::move(work));
}

CUresult CUstream_st::Synchronize() {
  if (capture) capture->spoiled = true;
  STAND_IN_REQUIRE(!capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  for (const Work& work : std::exchange(pending, {})) {
    if (state.fault == CUDA_SUCCESS) work();
  }
  return state.fault;
}
