// The stand-in's one context, with its handles and errors.
#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>

#include "tests/runtime/cuda/stand_in/stand_in.h"

// Leaves a driver function with an error unless the condition holds.
#define STAND_IN_REQUIRE(condition, error)    \
  if (const bool holds = (condition); !holds) \
  return ::llmc::stand_in::Refuse(error, "expected " #condition)

// Threads take turns in the stand-in, a call at a time.
#define STAND_IN_LOCK() const std::scoped_lock lock(::llmc::stand_in::state.mutex)

// Starts a driver function that works in the context.
#define STAND_IN_REQUIRE_CONTEXT() \
  STAND_IN_LOCK();                 \
  if (const CUresult result = ::llmc::stand_in::CheckContext()) return result

namespace llmc::stand_in {

struct State {
  std::recursive_mutex mutex;
  bool initialized = false;
  int context_shares = 0;
  // The first error in running work. Like a GPU's, it fails all calls until the context is gone.
  CUresult fault = CUDA_SUCCESS;
  std::string last_error;
  std::map<const void*, std::pair<std::type_index, std::shared_ptr<void>>> objects;
  Counters counters;
};

extern State state;
extern thread_local bool context_is_current;

// Returns `error`, and keeps the reason for cuGetErrorString.
CUresult Refuse(CUresult error, std::string reason);
void Fault(CUresult error, std::string reason);
CUresult CheckContext();
const char* LastError();

int Setting(const char* variable, int otherwise);
int Architecture();

// Handles point to objects that are kept by type, so that a stale or mistaken one is recognized.
template <typename T>
T* Create(T value) {
  STAND_IN_LOCK();
  auto object = std::make_shared<T>(std::move(value));
  state.objects.try_emplace(object.get(), typeid(T), object);
  return object.get();
}

template <typename T>
T* Find(const void* handle) {
  STAND_IN_LOCK();
  const auto found = state.objects.find(handle);
  if (found == state.objects.end() || found->second.first != typeid(T)) return nullptr;
  return static_cast<T*>(found->second.second.get());
}

template <typename T>
bool Destroy(const void* handle) {
  STAND_IN_LOCK();
  return Find<T>(handle) != nullptr && state.objects.erase(handle) == 1;
}

// Handles may be given back even after a fault.
template <typename T>
CUresult DestroyInContext(T* handle) {
  STAND_IN_REQUIRE(context_is_current, CUDA_ERROR_INVALID_CONTEXT);
  STAND_IN_REQUIRE(Destroy<T>(handle), CUDA_ERROR_INVALID_HANDLE);
  return CUDA_SUCCESS;
}

}  // namespace llmc::stand_in
