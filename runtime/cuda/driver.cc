#include "runtime/cuda/driver.h"

#include <algorithm>

#include "base/byte_count.h"
#include "base/status.h"

namespace llmc {
namespace {

// Cubins and cuBLASLt need a driver of their own major version or a later one.
constexpr int kMinDriverVersion = 13000;
constexpr std::string_view kInstallAdvice =
    "\nInstall NVIDIA's driver, version 580 or later, or compile for another target.";

absl::Status NoDriver(const absl::Status& cause) {
  return absl::UnavailableError(
      absl::StrCat("cannot load the CUDA driver: ", cause.message(), kInstallAdvice));
}

absl::Status BindDriver(CudaDriver& api) {
  ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open("libcuda.so.1"));
  decltype(&cuGetErrorString) get_error_string = nullptr;
  RETURN_IF_ERROR(library.Bind("cuGetErrorString", get_error_string));
  const auto describe = [get_error_string](CUresult result) {
    const char* text = nullptr;
    return get_error_string(result, &text) == CUDA_SUCCESS ? text : "unknown error";
  };

  // The version comes first, because an old driver may lack the other functions.
  ApiFunction<decltype(cuDriverGetVersion)> get_version;
  RETURN_IF_ERROR(get_version.Bind(library, "cuDriverGetVersion", describe));
  RETURN_IF_ERROR(get_version(&api.version));
  if (api.version < kMinDriverVersion) {
    return Unsupported("it is too old, supporting CUDA ", CudaVersionName(api.version), " where ",
                       CudaVersionName(kMinDriverVersion), " is needed");
  }
  LLMC_CUDA_DRIVER_FUNCTIONS(LLMC_BIND_API_FUNCTION)
  return absl::OkStatus();
}

}  // namespace

std::string CudaVersionName(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

absl::StatusOr<CudaDriver> CudaDriver::Load() {
  CudaDriver driver;
  if (const absl::Status bound = BindDriver(driver); !bound.ok()) return NoDriver(bound);
  if (const absl::Status started = driver.cuInit(0); !started.ok()) {
    return absl::UnavailableError(absl::StrCat(
        "found no CUDA device (", started.message(),
        ")\nCheck nvidia-smi and CUDA_VISIBLE_DEVICES, or compile for another target."));
  }
  return driver;
}

absl::Status CudaDriver::Allocate(uint64_t bytes, std::string_view purpose,
                                  DriverHandle<CUdeviceptr>& memory) const {
  // The driver refuses to allocate nothing.
  const absl::Status status = cuMemAlloc(memory.out(), std::max<uint64_t>(bytes, 1));
  if (status.ok()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot allocate ", FormatBytes(bytes), " of GPU memory for ", purpose, " (",
                   status.message(), ")\nLower the context with -c, or use a smaller model."));
}

CudaContext::~CudaContext() {
  if (context_ != nullptr) driver_.cuDevicePrimaryCtxRelease(device_).IgnoreError();
}

absl::Status CudaContext::Retain(CUdevice device) {
  device_ = device;
  RETURN_IF_ERROR(driver_.cuDevicePrimaryCtxRetain(&context_, device));
  return MakeCurrent();
}

}  // namespace llmc
