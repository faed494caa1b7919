// What the driver, cuBLASLt and NVRTC have in common: C functions that are bound at run time and
// return 0 for success, and handles that must be given back.
#pragma once

#include <functional>
#include <utility>

#include "base/shared_library.h"
#include "base/status.h"

// A table of functions lists its names once, in a macro that applies each of these to them. CUDA's
// headers turn names into versioned symbols (cuMemAlloc into cuMemAlloc_v2), so a name is expanded
// before it is quoted.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared.
#define LLMC_DECLARE_API_FUNCTION(name) ApiFunction<decltype(::name)> name;
#define LLMC_BIND_API_FUNCTION(name) \
  RETURN_IF_ERROR(api.name.Bind(library, LLMC_API_SYMBOL(name), describe));
#define LLMC_API_SYMBOL(name) #name

namespace llmc {

// The oldest compute capability that the kernels are written for.
inline constexpr int kMinCudaArchitecture = 80;

template <typename Signature>
class ApiFunction;

// A library's function, whose failure becomes a Status that names it.
template <typename Result, typename... Parameters>
class ApiFunction<Result(Parameters...)> {
 public:
  using Describer = std::function<const char*(Result)>;

  absl::Status Bind(const SharedLibrary& library, const char* symbol, const Describer& describe) {
    symbol_ = symbol;
    describe_ = describe;
    return library.Bind(symbol, address_);
  }

  absl::Status operator()(Parameters... arguments) const {
    const Result result = address_(arguments...);
    if (result == 0) return absl::OkStatus();
    return absl::InternalError(absl::StrCat(symbol_, ": ", describe_(result)));
  }

  auto address() const { return address_; }

 private:
  Result (*address_)(Parameters...) = nullptr;
  const char* symbol_ = nullptr;
  Describer describe_;
};

// Owns the handle that a creating function writes to out(), and gives it back with `release`.
template <typename Result, typename Handle>
class Owned {
 public:
  explicit Owned(const ApiFunction<Result(Handle)>& release) : release_(release.address()) {}
  Owned(Owned&& other) noexcept
      : release_(other.release_), handle_(std::exchange(other.handle_, {})) {}
  ~Owned() {
    if (handle_) release_(handle_);
  }

  Handle* out() { return &handle_; }
  Handle get() const { return handle_; }

 private:
  Result (*release_)(Handle);
  Handle handle_{};
};

}  // namespace llmc
