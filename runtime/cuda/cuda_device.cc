#include "runtime/cuda/cuda_device.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gemm.h"
#include "runtime/cuda/loaded_kernel.h"
#include "runtime/plan/step_shape.h"

namespace llmc {
namespace {

// Left for what the driver keeps on the device: our kernels, cuBLASLt's, and recorded graphs.
constexpr uint64_t kDriverReserveBytes = 256 << 20;

absl::StatusOr<DeviceInfo> DescribeDevice(const CudaDriver& driver, int index) {
  CUdevice device = 0;
  RETURN_IF_ERROR(driver.cuDeviceGet(&device, index));
  std::array<char, 256> name{};
  RETURN_IF_ERROR(driver.cuDeviceGetName(name.data(), name.size(), device));
  int major = 0;
  int minor = 0;
  const auto& get_attribute = driver.cuDeviceGetAttribute;
  RETURN_IF_ERROR(get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  RETURN_IF_ERROR(get_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  size_t total_bytes = 0;
  RETURN_IF_ERROR(driver.cuDeviceTotalMem(&total_bytes, device));

  const int architecture = 10 * major + minor;
  if (architecture < kMinCudaArchitecture) {
    return Unsupported(name.data(), " is sm_", architecture, ", and the CUDA target needs sm_",
                       kMinCudaArchitecture,
                       " or later\nCompile with --target vulkan for this GPU.");
  }
  return DeviceInfo{
      .target = Target::kCuda,
      .index = index,
      .name = name.data(),
      .details = absl::StrFormat("sm_%d, CUDA %s", architecture, CudaVersionName(driver.version)),
      .is_gpu = true,
      .variant = architecture,
      .total_bytes = total_bytes};
}

bool UsesGemm(const Plan& plan) {
  return std::ranges::any_of(
      plan.launches, [](const Launch& launch) { return launch.call.AsGemmCall() != nullptr; });
}

class CudaDevice final : public Device {
 public:
  CudaDevice(CudaDriver driver, int architecture)
      : driver_(std::move(driver)), architecture_(architecture) {}

  // The members give their handles back to the current context.
  ~CudaDevice() override { context_.MakeCurrent().IgnoreError(); }

  absl::Status Open(int index) {
    CUdevice device = 0;
    RETURN_IF_ERROR(driver_.cuDeviceGet(&device, index));
    RETURN_IF_ERROR(context_.Retain(device));
    return driver_.cuStreamCreate(stream_.out(), CU_STREAM_NON_BLOCKING);
  }

  absl::StatusOr<uint64_t> AvailableBytes() override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    RETURN_IF_ERROR(driver_.cuMemGetInfo(&free_bytes, &total_bytes));
    return free_bytes - std::min<uint64_t>(free_bytes, kDriverReserveBytes + kGemmWorkspaceBytes);
  }

  absl::Status Load(std::shared_ptr<const PlanFile> file, const MemoryLayout& memory) override {
    file_ = std::move(file);
    memory_ = memory;
    RETURN_IF_ERROR(context_.MakeCurrent());
    RETURN_IF_ERROR(LoadCode());
    RETURN_IF_ERROR(Allocate());
    const absl::Span<const uint8_t> weights = file_->weights();
    RETURN_IF_ERROR(driver_.cuMemsetD8Async(state_.get(), 0, memory.state_bytes, stream_.get()));
    RETURN_IF_ERROR(
        driver_.cuMemcpyHtoDAsync(weights_.get(), weights.data(), weights.size(), stream_.get()));
    return driver_.cuStreamSynchronize(stream_.get());
  }

  absl::StatusOr<absl::Span<const float>> Run(const Step& step) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    ASSIGN_OR_RETURN(CUgraphExec graph, GraphFor(ShapeOf(step)));
    std::memcpy(pinned_step_.get(), &step, memory_.step_bytes);
    RETURN_IF_ERROR(driver_.cuMemcpyHtoDAsync(step_.get(), pinned_step_.get(), memory_.step_bytes,
                                              stream_.get()));
    RETURN_IF_ERROR(driver_.cuGraphLaunch(graph, stream_.get()));
    const absl::Span<float> logits(static_cast<float*>(pinned_logits_.get()),
                                   size_t{1} * step.output_count * plan().model->vocabulary_size);
    RETURN_IF_ERROR(Read(plan().logits, logits));
    return logits;
  }

  absl::Status Read(int buffer, absl::Span<float> out) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    if (!out.empty()) {
      RETURN_IF_ERROR(driver_.cuMemcpyDtoHAsync(out.data(), AddressOf(buffer),
                                                out.size() * sizeof(float), stream_.get()));
    }
    return driver_.cuStreamSynchronize(stream_.get());
  }

 private:
  const Plan& plan() const { return file_->plan(); }

  absl::Status LoadCode() {
    for (const Kernel& kernel : plan().kernels) {
      ASSIGN_OR_RETURN(LoadedKernel loaded, LoadedKernel::Load(driver_, kernel, architecture_));
      kernels_.push_back(std::move(loaded));
    }
    if (UsesGemm(plan())) {
      ASSIGN_OR_RETURN(gemm_, Gemm::Create(driver_));
    }
    return absl::OkStatus();
  }

  absl::Status Allocate() {
    RETURN_IF_ERROR(driver_.Allocate(memory_.weight_bytes, "the weights", weights_));
    RETURN_IF_ERROR(driver_.Allocate(memory_.state_bytes, "the KV cache", state_));
    RETURN_IF_ERROR(driver_.Allocate(memory_.arena_bytes, "activations", arena_));
    RETURN_IF_ERROR(driver_.Allocate(memory_.step_bytes, "the step", step_));
    RETURN_IF_ERROR(driver_.cuMemAllocHost(pinned_step_.out(), memory_.step_bytes));
    const uint64_t logits_bytes = memory_.buffers[plan().logits].bytes;
    return driver_.cuMemAllocHost(pinned_logits_.out(), std::max<uint64_t>(logits_bytes, 1));
  }

  CUdeviceptr AddressOf(int buffer) const {
    const Placement& placement = memory_.buffers[buffer];
    const std::array spaces = {&step_, &weights_, &arena_, &state_};  // In the order of Space.
    return spaces[static_cast<int>(placement.space)]->get() + placement.offset;
  }

  absl::StatusOr<CUgraphExec> GraphFor(const StepShape& shape) {
    auto found = graphs_.find(shape);
    if (found == graphs_.end()) {
      ASSIGN_OR_RETURN(DriverHandle<CUgraphExec> graph, Record(shape));
      found = graphs_.emplace(shape, std::move(graph)).first;
    }
    return found->second.get();
  }

  absl::StatusOr<DriverHandle<CUgraphExec>> Record(const StepShape& shape) {
    // The relaxed mode lets cuBLASLt load a kernel on its first use without spoiling the capture.
    RETURN_IF_ERROR(driver_.cuStreamBeginCapture(stream_.get(), CU_STREAM_CAPTURE_MODE_RELAXED));
    absl::Status status = EnqueueSchedule(shape);
    Owned graph(driver_.cuGraphDestroy);
    status.Update(driver_.cuStreamEndCapture(stream_.get(), graph.out()));
    RETURN_IF_ERROR(status);
    Owned executable(driver_.cuGraphExecDestroy);
    RETURN_IF_ERROR(driver_.cuGraphInstantiate(executable.out(), graph.get(), /*flags=*/0));
    return executable;
  }

  absl::Status EnqueueSchedule(const StepShape& shape) const {
    for (const Launch& launch : plan().launches) {
      if (!IsScheduled(launch, shape)) continue;
      RETURN_IF_ERROR(InContext(Enqueue(launch, shape.rows[launch.extent]), launch.name));
    }
    return absl::OkStatus();
  }

  absl::Status Enqueue(const Launch& launch, int rows) const {
    std::vector<CUdeviceptr> arguments;
    arguments.reserve(launch.arguments.size());
    for (const Argument& argument : launch.arguments)
      arguments.push_back(AddressOf(argument.buffer));
    if (const GemmCall* call = launch.call.AsGemmCall()) {
      return gemm_->Enqueue(*call, rows, {arguments[0], arguments[1], arguments[2]}, stream_.get());
    }
    const KernelCall& call = *launch.call.AsKernelCall();
    return kernels_[call.kernel].Enqueue(call, rows, std::move(arguments), stream_.get());
  }

  const CudaDriver driver_;
  const int architecture_;
  std::shared_ptr<const PlanFile> file_;
  MemoryLayout memory_;

  // Each of these may depend on those above it, which outlive it.
  CudaContext context_{driver_};
  DriverHandle<CUstream> stream_{driver_.cuStreamDestroy};
  DriverHandle<CUdeviceptr> step_{driver_.cuMemFree};
  DriverHandle<CUdeviceptr> weights_{driver_.cuMemFree};
  DriverHandle<CUdeviceptr> arena_{driver_.cuMemFree};
  DriverHandle<CUdeviceptr> state_{driver_.cuMemFree};
  DriverHandle<void*> pinned_step_{driver_.cuMemFreeHost};
  DriverHandle<void*> pinned_logits_{driver_.cuMemFreeHost};
  std::vector<LoadedKernel> kernels_;
  std::unique_ptr<Gemm> gemm_;
  std::map<StepShape, DriverHandle<CUgraphExec>> graphs_;
};

}  // namespace

absl::StatusOr<std::vector<DeviceInfo>> ListCudaDevices() {
  ASSIGN_OR_RETURN(const CudaDriver driver, CudaDriver::Load());
  int count = 0;
  RETURN_IF_ERROR(driver.cuDeviceGetCount(&count));
  std::vector<DeviceInfo> devices;
  absl::Status why_none = absl::UnavailableError("found no CUDA device");
  for (int index = 0; index < count; ++index) {
    absl::StatusOr<DeviceInfo> info = DescribeDevice(driver, index);
    if (info.ok()) {
      devices.push_back(*std::move(info));
    } else {
      why_none = info.status();
    }
  }
  if (devices.empty()) return why_none;
  return devices;
}

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int index) {
  ASSIGN_OR_RETURN(CudaDriver driver, CudaDriver::Load());
  ASSIGN_OR_RETURN(const DeviceInfo info, DescribeDevice(driver, index));
  auto device = std::make_unique<CudaDevice>(std::move(driver), info.variant);
  RETURN_IF_ERROR(InContext(device->Open(index), absl::StrCat("cannot open ", info.name)));
  return device;
}

}  // namespace llmc
