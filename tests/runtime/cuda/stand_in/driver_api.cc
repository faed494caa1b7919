// The stand-in's devices, contexts, modules, streams and graphs, with the rules that cuda.h states.
// Their symbols get their versions from that header, as the real ones do.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <functional>
#include <utility>

#include "tests/runtime/cuda/stand_in/block.h"
#include "tests/runtime/cuda/stand_in/device_memory.h"
#include "tests/runtime/cuda/stand_in/host_kernel.h"
#include "tests/runtime/cuda/stand_in/kernel_image.h"
#include "tests/runtime/cuda/stand_in/state.h"

// A module has one kernel, so it is its own function.
struct CUmod_st {
  llmc::stand_in::KernelImage image;
  std::optional<llmc::stand_in::Entry> entry;  // Compiled at its first launch.
};

struct CUgraph_st {
  std::vector<llmc::stand_in::Work> work;
};

struct CUgraphExec_st {
  std::vector<llmc::stand_in::Work> work;
};

struct CUctx_st {};

namespace llmc::stand_in {
namespace {

CUctx_st primary_context;

int DeviceCount() { return Setting(kDevicesVariable, 1); }
bool IsDevice(CUdevice device) {
  return state.initialized && 0 <= device && device < DeviceCount();
}

template <typename T>
CUresult Release(T* handle) {
  STAND_IN_REQUIRE(context_is_current, CUDA_ERROR_INVALID_CONTEXT);
  STAND_IN_REQUIRE(Destroy<T>(handle), CUDA_ERROR_INVALID_HANDLE);
  return CUDA_SUCCESS;
}

void RunKernel(const CUmod_st& module, const std::vector<CUdeviceptr>& arguments, uint2 blocks) {
  Grid grid{module.image.name, *module.entry, {}, blocks, static_cast<u32>(module.image.threads)};
  std::vector<Window> windows = module.image.WindowsOf(arguments);
  for (Window& window : windows) grid.arguments.push_back(reinterpret_cast<u32*>(&window));
  RunGrid(grid);
}

CUresult EnqueueKernel(CUmod_st& module, uint2 blocks, void** parameters, CUstream stream) {
  if (!module.entry) {
    const absl::StatusOr<Entry> entry = CompileForHost(module.image.name, module.image.source);
    if (!entry.ok()) return Refuse(CUDA_ERROR_INVALID_SOURCE, entry.status().ToString());
    module.entry = *entry;
  }
  std::vector<CUdeviceptr> arguments(module.entry->parameter_count);
  for (CUdeviceptr& argument : arguments) argument = *static_cast<CUdeviceptr*>(*parameters++);
  stream->Enqueue(std::bind_front(RunKernel, std::cref(module), arguments, blocks));
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has its own style.
extern "C" {

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = state.last_error.c_str();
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

CUresult cuModuleUnload(CUmodule module) { return Release(module); }

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  STAND_IN_REQUIRE_CONTEXT();
  CUmod_st* module = Find<CUmod_st>(function);
  STAND_IN_REQUIRE(module != nullptr && Find<CUstream_st>(stream), CUDA_ERROR_INVALID_HANDLE);
  STAND_IN_REQUIRE(1 <= grid_x && grid_x <= 0x7fffffff, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(1 <= grid_y && grid_y <= 65535, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(block_x == module->image.threads && block_x <= 1024, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(parameters != nullptr && extra == nullptr, CUDA_ERROR_INVALID_VALUE);
  STAND_IN_REQUIRE(grid_z == 1 && block_y == 1 && block_z == 1, CUDA_ERROR_NOT_SUPPORTED);
  STAND_IN_REQUIRE(block_x % kWarpThreads == 0 && shared_bytes == 0, CUDA_ERROR_NOT_SUPPORTED);
  return EnqueueKernel(*module, {grid_x, grid_y}, parameters, stream);
}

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

CUresult cuStreamDestroy(CUstream stream) { return Release(stream); }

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
  for (const Work& work : executable->work) stream->Enqueue(work);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return Release(graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return Release(executable); }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace llmc::stand_in
