// The stand-in's devices, contexts, modules and launches, with the rules that cuda.h states.
// Their symbols get their versions from that header, as the real ones do.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <functional>
#include <utility>

#include "tests/runtime/cuda/stand_in/block.h"
#include "tests/runtime/cuda/stand_in/dependency_check.h"
#include "tests/runtime/cuda/stand_in/device_memory.h"
#include "tests/runtime/cuda/stand_in/host_kernel.h"
#include "tests/runtime/cuda/stand_in/kernel_image.h"
#include "tests/runtime/cuda/stand_in/state.h"
#include "tests/runtime/cuda/stand_in/stream.h"

// A module has one kernel, so it is its own function.
struct CUmod_st {
  llmc::stand_in::KernelImage image;
  std::optional<llmc::stand_in::Entry> entry;  // Compiled at its first launch.
};

struct CUctx_st {};

namespace llmc::stand_in {
namespace {

// The first for which the prelude has the dependency wait.
constexpr int kMinWaitingArchitecture = 90;

CUctx_st primary_context;

int DeviceCount() { return Setting(kDevicesVariable, 1); }
bool IsDevice(CUdevice device) {
  return state.initialized && 0 <= device && device < DeviceCount();
}

CUresult CheckGeometry(const CUlaunchConfig& config, const KernelImage& image) {
  const unsigned threads = config.blockDimX;
  STAND_IN_REQUIRE(1 <= config.gridDimX && config.gridDimX <= 0x7fffffff, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(1 <= config.gridDimY && config.gridDimY <= 65535, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(threads == image.threads && threads <= 1024, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(config.gridDimZ == 1 && config.blockDimY == 1 && config.blockDimZ == 1,
                   CUDA_ERROR_NOT_SUPPORTED);
  STAND_IN_REQUIRE(threads % kWarpThreads == 0 && config.sharedMemBytes == 0,
                   CUDA_ERROR_NOT_SUPPORTED);
  return CUDA_SUCCESS;
}

void RunKernel(const CUmod_st& module, const std::vector<CUdeviceptr>& arguments, uint2 blocks,
               bool dependent) {
  Grid grid{module.image.name, *module.entry, {}, blocks, static_cast<u32>(module.image.threads)};
  std::vector<Window> windows = module.image.WindowsOf(arguments);
  for (Window& window : windows) grid.arguments.push_back(reinterpret_cast<u32*>(&window));
  BeginLaunch(windows, dependent);
  RunGrid(grid);
  EndLaunch(module.image, uint64_t{blocks.x} * blocks.y * grid.threads);
}

CUresult EnqueueKernel(CUmod_st& module, uint2 blocks, bool dependent, void** parameters,
                       CUstream stream) {
  if (!module.entry) {
    const absl::StatusOr<Entry> entry = CompileForHost(module.image.name, module.image.source);
    if (!entry.ok()) return Refuse(CUDA_ERROR_INVALID_SOURCE, entry.status().ToString());
    module.entry = *entry;
  }
  std::vector<CUdeviceptr> arguments(module.entry->parameter_count);
  for (CUdeviceptr& argument : arguments) argument = *static_cast<CUdeviceptr*>(*parameters++);
  stream->Enqueue(
      {.run = std::bind_front(RunKernel, std::cref(module), arguments, blocks, dependent),
       .microseconds = uint64_t{blocks.x} * blocks.y,
       .is_kernel = true});
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style.
extern "C" {

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = LastError();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = Setting(kDriverVersionVariable, 13000);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  STAND_IN_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  if (DeviceCount() == 0) return Refuse(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected");
  // A program's run path comes before LD_LIBRARY_PATH and may hold the real cuBLASLt, but a library
  // that is already loaded comes before both.
  dlopen((StandInDirectory() / "libcublasLt.so.13").c_str(), RTLD_NOW);
  state.initialized = true;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  STAND_IN_REQUIRE(state.initialized, CUDA_ERROR_NOT_INITIALIZED);
  *count = DeviceCount();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  STAND_IN_REQUIRE(IsDevice(ordinal), CUDA_ERROR_INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  STAND_IN_REQUIRE(IsDevice(device), CUDA_ERROR_INVALID_DEVICE);
  std::snprintf(name, length, "Stand-in for a GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  STAND_IN_REQUIRE(IsDevice(device), CUDA_ERROR_INVALID_DEVICE);
  const bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  const bool is_minor = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
  STAND_IN_REQUIRE(is_major || is_minor, CUDA_ERROR_NOT_SUPPORTED);
  *value = is_major ? Architecture() / 10 : Architecture() % 10;
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  STAND_IN_REQUIRE(IsDevice(device), CUDA_ERROR_INVALID_DEVICE);
  *bytes = TotalBytes();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  STAND_IN_REQUIRE(IsDevice(device), CUDA_ERROR_INVALID_DEVICE);
  ++state.context_shares;
  *context = &primary_context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  STAND_IN_REQUIRE(IsDevice(device), CUDA_ERROR_INVALID_DEVICE);
  STAND_IN_REQUIRE(state.context_shares > 0, CUDA_ERROR_INVALID_CONTEXT);
  if (--state.context_shares == 0) {
    state.fault = CUDA_SUCCESS;
    context_is_current = false;
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  STAND_IN_REQUIRE(context == nullptr || context == &primary_context, CUDA_ERROR_INVALID_CONTEXT);
  context_is_current = context != nullptr;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  STAND_IN_REQUIRE_CONTEXT();
  std::optional<KernelImage> kernel = IdentifyImage(image);
  if (!kernel) return Refuse(CUDA_ERROR_INVALID_IMAGE, "the image is in no mapped plan");
  STAND_IN_REQUIRE(kernel->architecture <= Architecture(), CUDA_ERROR_NO_BINARY_FOR_GPU);
  STAND_IN_REQUIRE(kernel->is_ptx || kernel->architecture / 10 == Architecture() / 10,
                   CUDA_ERROR_NO_BINARY_FOR_GPU);
  *module = Create(CUmod_st{*std::move(kernel)});
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  STAND_IN_REQUIRE_CONTEXT();
  STAND_IN_REQUIRE(Find<CUmod_st>(module), CUDA_ERROR_INVALID_HANDLE);
  STAND_IN_REQUIRE(module->image.name == name, CUDA_ERROR_NOT_FOUND);
  *function = reinterpret_cast<CUfunction>(module);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { return DestroyInContext(module); }

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  STAND_IN_REQUIRE_CONTEXT();
  CUmod_st* module = Find<CUmod_st>(function);
  STAND_IN_REQUIRE(module != nullptr && Find<CUstream_st>(config->hStream),
                   CUDA_ERROR_INVALID_HANDLE);
  STAND_IN_REQUIRE(parameters != nullptr && extra == nullptr, CUDA_ERROR_INVALID_VALUE);
  if (const CUresult error = CheckGeometry(*config, module->image)) return error;
  bool dependent = false;
  for (const CUlaunchAttribute& attribute : absl::MakeSpan(config->attrs, config->numAttrs)) {
    STAND_IN_REQUIRE(attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                     CUDA_ERROR_NOT_SUPPORTED);
    dependent = attribute.value.programmaticStreamSerializationAllowed != 0;
  }
  if (dependent) {
    // A GPU would run these, and race.
    STAND_IN_REQUIRE(module->image.architecture >= kMinWaitingArchitecture,
                     CUDA_ERROR_NOT_SUPPORTED);
    STAND_IN_REQUIRE(config->hStream->CapturedKernelLast(), CUDA_ERROR_NOT_SUPPORTED);
    ++state.counters.dependent_launches;
  }
  return EnqueueKernel(*module, {config->gridDimX, config->gridDimY}, dependent, parameters,
                       config->hStream);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace llmc::stand_in
