// The stand-in's one context, with its handles, streams and errors.
#pragma once

#include <cuda.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <vector>

#include "tests/runtime/cuda/stand_in/stand_in.h"

// Leaves a driver function with an error unless the condition holds.
#define STAND_IN_REQUIRE(condition, error)    \
  if (const bool holds = (condition); !holds) \
  return ::llmc::stand_in::Refuse(error, "expected " #condition)

// Starts a driver function that works in the context.
#define STAND_IN_REQUIRE_CONTEXT() \
  if (const CUresult result = ::llmc::stand_in::CheckContext()) return result

namespace llmc::stand_in {

using Work = std::function<void()>;

struct State {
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

int Setting(const char* variable, int otherwise);
int Architecture();

// Handles point to objects that are kept by type, so that a stale or mistaken one is recognized.
template <typename T>
T* Create(T value) {
  auto object = std::make_shared<T>(std::move(value));
  state.objects.try_emplace(object.get(), typeid(T), object);
  return object.get();
}

template <typename T>
T* Find(const void* handle) {
  const auto found = state.objects.find(handle);
  if (found == state.objects.end() || found->second.first != typeid(T)) return nullptr;
  return static_cast<T*>(found->second.second.get());
}

template <typename T>
bool Destroy(const void* handle) {
  return Find<T>(handle) != nullptr && state.objects.erase(handle) == 1;
}

}  // namespace llmc::stand_in

struct CUstream_st {
  struct Capture {
    std::vector<llmc::stand_in::Work> work;
    bool spoiled = false;
  };

  void Enqueue(llmc::stand_in::Work work);
  // Runs the pending work, which is an error during a capture.
  CUresult Synchronize();

  std::vector<llmc::stand_in::Work> pending;
  std::optional<Capture> capture;
};
