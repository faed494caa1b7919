#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace llmc {

// A library loaded on demand, so that the programs start on machines that lack it. It is never
// unloaded: GPU drivers keep threads running in their code until the process ends.
class SharedLibrary {
 public:
  static absl::StatusOr<SharedLibrary> Open(const std::string& name);

  template <typename Function>
  absl::Status Bind(const char* symbol, Function*& function) const {
    const absl::StatusOr<void*> address = Find(symbol);
    if (address.ok()) function = reinterpret_cast<Function*>(*address);
    return address.status();
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  absl::StatusOr<void*> Find(const char* symbol) const;

  void* handle_;
};

}  // namespace llmc
