#include "tests/runtime/cuda/stand_in/state.h"

#include <cstdlib>
#include <utility>

namespace llmc::stand_in {

State state;
thread_local bool context_is_current = false;

CUresult Refuse(CUresult error, std::string reason) {
  STAND_IN_LOCK();
  if (state.fault == CUDA_SUCCESS) state.last_error = std::move(reason);
  return error;
}

void Fault(CUresult error, std::string reason) {
  if (state.fault == CUDA_SUCCESS) state.fault = Refuse(error, std::move(reason));
}

CUresult CheckContext() {
  STAND_IN_LOCK();
  STAND_IN_REQUIRE(state.initialized, CUDA_ERROR_NOT_INITIALIZED);
  STAND_IN_REQUIRE(state.context_shares > 0 && context_is_current, CUDA_ERROR_INVALID_CONTEXT);
  return state.fault;
}

const char* LastError() {
  STAND_IN_LOCK();
  thread_local std::string copy;
  copy = state.last_error;
  return copy.c_str();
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
