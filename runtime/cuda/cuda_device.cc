#include "runtime/cuda/cuda_device.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gemm.h"
#include "runtime/cuda/launcher.h"
#include "runtime/cuda/loaded_kernel.h"
#include "runtime/cuda/step_graph.h"
#include "runtime/cuda/upload.h"
#include "runtime/plan/step_shape.h"

namespace llmc {
namespace {

// Left for what the driver keeps on the device: our kernels, cuBLASLt's, and recorded graphs.
constexpr uint64_t kDriverReserveBytes = 256 << 20;

// Where the GPU and the plan allow it. It is off until it has passed on a real GPU.
constexpr bool kDependentLaunchByDefault = false;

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

class CudaDevice final : public Device, private StepQueue {
 public:
  CudaDevice(CudaDriver driver, int architecture, std::optional<bool> dependent_launch)
      : driver_(std::move(driver)),
        architecture_(architecture),
        dependent_launch_(dependent_launch) {}

  // The members give their handles back to the current context.
  ~CudaDevice() override { context_.MakeCurrent().IgnoreError(); }

  absl::Status Open(int index) {
    CUdevice device = 0;
    RETURN_IF_ERROR(driver_.cuDeviceGet(&device, index));
    RETURN_IF_ERROR(context_.Retain(device));
    while (slots_.size() < kQueuedSteps) {
      Slot& slot = slots_.emplace_back(Owned(driver_.cuEventDestroy));
      RETURN_IF_ERROR(driver_.cuEventCreate(slot.done.out(), CU_EVENT_DISABLE_TIMING));
    }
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
    // A plan for other GPUs is refused before its weights start to move.
    for (const Kernel& kernel : plan().kernels) {
      RETURN_IF_ERROR(ChooseBinary(kernel, architecture_).status());
    }
    RETURN_IF_ERROR(ChoosePacing());
    RETURN_IF_ERROR(Allocate());
    RETURN_IF_ERROR(driver_.cuMemsetD8Async(state_.get(), 0, memory.state_bytes, stream_.get()));
    std::future<absl::Status> upload = std::async(std::launch::async, [this] {
      return Upload(driver_, context_, file_->weights(), weights_.get(), stream_.get());
    });
    RETURN_IF_ERROR(LoadCode());
    RETURN_IF_ERROR(InContext(upload.get(), "cannot upload the weights"));
    return driver_.cuStreamSynchronize(stream_.get());
  }

  absl::StatusOr<absl::Span<const float>> Run(const Step& step) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    ASSIGN_OR_RETURN(const StepGraph* graph, GraphFor(ShapeOf(step), /*slot=*/0));
    RETURN_IF_ERROR(UploadStep(step));
    RETURN_IF_ERROR(graph->Enqueue());
    const absl::Span<float> logits(static_cast<float*>(pinned_logits_.get()),
                                   size_t{1} * step.output_count * plan().model->vocabulary_size);
    RETURN_IF_ERROR(Read(plan().logits, logits));
    RETURN_IF_ERROR(ReadTimes(*graph));
    return logits;
  }

  StepQueue* queue() override { return this; }

  void TimeLaunches(std::vector<LaunchTime>* times) override { times_ = times; }

  absl::Status Read(int buffer, absl::Span<float> out) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    if (!out.empty()) {
      RETURN_IF_ERROR(driver_.cuMemcpyDtoHAsync(out.data(), AddressOf(buffer),
                                                out.size() * sizeof(float), stream_.get()));
    }
    return driver_.cuStreamSynchronize(stream_.get());
  }

 private:
  struct Slot {
    DriverHandle<CUevent> done;
    const StepGraph* graph = nullptr;
  };

  absl::Status Start(const Step& step, absl::Span<const Draw> draws) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    RETURN_IF_ERROR(UploadStep(step));
    return driver_.cuMemcpyHtoDAsync(AddressOf(plan().draws), draws.data(),
                                     draws.size() * sizeof(Draw), stream_.get());
  }

  absl::Status Push(int slot, StepShape shape) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    auto& [done, graph] = slots_[slot];
    ASSIGN_OR_RETURN(graph, GraphFor(shape, slot));
    RETURN_IF_ERROR(graph->Enqueue());
    return driver_.cuEventRecordWithFlags(done.get(), stream_.get(), CU_EVENT_RECORD_DEFAULT);
  }

  absl::StatusOr<const Drawn*> Pop(int slot) override {
    RETURN_IF_ERROR(context_.MakeCurrent());
    RETURN_IF_ERROR(driver_.cuEventSynchronize(slots_[slot].done.get()));
    RETURN_IF_ERROR(ReadTimes(*slots_[slot].graph));
    return reinterpret_cast<const Drawn*>(static_cast<const uint8_t*>(host_.get()) +
                                          memory_.buffers[plan().drawn].offset);
  }

  absl::Status UploadStep(const Step& step) {
    std::memcpy(pinned_step_.get(), &step, memory_.step_bytes);
    return driver_.cuMemcpyHtoDAsync(step_.get(), pinned_step_.get(), memory_.step_bytes,
                                     stream_.get());
  }

  absl::Status ReadTimes(const StepGraph& graph) const {
    if (times_ != nullptr) {
      ASSIGN_OR_RETURN(*times_, graph.Times());
    }
    return absl::OkStatus();
  }

  const Plan& plan() const { return file_->plan(); }

  absl::Status ChoosePacing() {
    if (!dependent_launch_.value_or(kDependentLaunchByDefault)) return absl::OkStatus();
    const absl::Status possible = CheckKernelsWait(plan(), architecture_);
    if (possible.ok()) pacing_ = Pacing::kOverlapped;
    return dependent_launch_.has_value() ? possible : absl::OkStatus();
  }

  absl::Status LoadCode() {
    std::vector<CUdeviceptr> addresses(plan().buffers.size());
    for (int buffer = 0; buffer < addresses.size(); ++buffer) addresses[buffer] = AddressOf(buffer);
    ASSIGN_OR_RETURN(launcher_,
                     Launcher::Load(driver_, plan(), architecture_, std::move(addresses)));
    return absl::OkStatus();
  }

  absl::Status Allocate() {
    RETURN_IF_ERROR(driver_.Allocate(memory_.weight_bytes, "the weights", weights_));
    RETURN_IF_ERROR(driver_.Allocate(memory_.state_bytes, "the KV cache", state_));
    RETURN_IF_ERROR(driver_.Allocate(memory_.arena_bytes, "activations", arena_));
    RETURN_IF_ERROR(driver_.Allocate(memory_.step_bytes, "the step", step_));
    RETURN_IF_ERROR(driver_.cuMemAllocHost(pinned_step_.out(), memory_.step_bytes));
    RETURN_IF_ERROR(driver_.cuMemAllocHost(host_.out(), std::max<uint64_t>(memory_.host_bytes, 1)));
    const uint64_t logits_bytes = memory_.buffers[plan().logits].bytes;
    return driver_.cuMemAllocHost(pinned_logits_.out(), std::max<uint64_t>(logits_bytes, 1));
  }

  CUdeviceptr AddressOf(int buffer) const {
    const Placement& placement = memory_.buffers[buffer];
    // In the order of Space. Kernels reach pinned memory at the host's own address.
    const std::array spaces = {step_.get(), weights_.get(), arena_.get(), state_.get(),
                               reinterpret_cast<CUdeviceptr>(host_.get())};
    return spaces[static_cast<int>(placement.space)] + placement.offset;
  }

  // Each slot has graphs of its own, so that none is launched again before it has ended.
  absl::StatusOr<const StepGraph*> GraphFor(const StepShape& shape, int slot) {
    const Pacing pacing = times_ != nullptr ? Pacing::kTimed : pacing_;
    const std::tuple key(shape, pacing, slot);
    auto found = graphs_.find(key);
    if (found == graphs_.end()) {
      ASSIGN_OR_RETURN(StepGraph graph, StepGraph::Record(driver_, {plan(), memory_, *launcher_},
                                                          shape, pacing, stream_.get()));
      found = graphs_.emplace(key, std::move(graph)).first;
    }
    return &found->second;
  }

  const CudaDriver driver_;
  const int architecture_;
  const std::optional<bool> dependent_launch_;
  std::shared_ptr<const PlanFile> file_;
  MemoryLayout memory_;
  Pacing pacing_ = Pacing::kSerial;  // Of steps that are not timed.
  std::vector<LaunchTime>* times_ = nullptr;

  // Each of these may depend on those above it, which outlive it.
  CudaContext context_{driver_};
  DriverHandle<CUstream> stream_{driver_.cuStreamDestroy};
  DriverHandle<CUdeviceptr> step_{driver_.cuMemFree};
  DriverHandle<CUdeviceptr> weights_{driver_.cuMemFree};
  DriverHandle<CUdeviceptr> arena_{driver_.cuMemFree};
  DriverHandle<CUdeviceptr> state_{driver_.cuMemFree};
  DriverHandle<void*> host_{driver_.cuMemFreeHost};
  DriverHandle<void*> pinned_step_{driver_.cuMemFreeHost};
  DriverHandle<void*> pinned_logits_{driver_.cuMemFreeHost};
  std::optional<Launcher> launcher_;
  std::map<std::tuple<StepShape, Pacing, int>, StepGraph> graphs_;
  std::vector<Slot> slots_;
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

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int index,
                                                       std::optional<bool> dependent_launch) {
  ASSIGN_OR_RETURN(CudaDriver driver, CudaDriver::Load());
  ASSIGN_OR_RETURN(const DeviceInfo info, DescribeDevice(driver, index));
  auto device = std::make_unique<CudaDevice>(std::move(driver), info.variant, dependent_launch);
  RETURN_IF_ERROR(InContext(device->Open(index), absl::StrCat("cannot open ", info.name)));
  return device;
}

}  // namespace llmc
