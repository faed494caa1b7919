#include "runtime/cuda/launcher.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace llmc {
namespace {

bool UsesGemm(const Plan& plan) {
  return std::ranges::any_of(
      plan.launches, [](const Launch& launch) { return launch.call.AsGemmCall() != nullptr; });
}

}  // namespace

absl::StatusOr<Launcher> Launcher::Load(const CudaDriver& driver, const Plan& plan,
                                        int architecture, std::vector<CUdeviceptr> addresses) {
  Launcher launcher;
  launcher.addresses_ = std::move(addresses);
  for (const Kernel& kernel : plan.kernels) {
    ASSIGN_OR_RETURN(LoadedKernel loaded, LoadedKernel::Load(driver, kernel, architecture));
    launcher.kernels_.push_back(std::move(loaded));
  }
  if (UsesGemm(plan)) {
    ASSIGN_OR_RETURN(launcher.gemm_, Gemm::Create(driver));
  }
  return launcher;
}

absl::Status Launcher::Enqueue(const Launch& launch, int rows, Start start, CUstream stream) const {
  std::vector<CUdeviceptr> arguments;
  arguments.reserve(launch.arguments.size());
  for (const Argument& argument : launch.arguments)
    arguments.push_back(addresses_[argument.buffer]);
  if (const GemmCall* call = launch.call.AsGemmCall()) {
    const CUdeviceptr bias = call->epilogue == GemmEpilogue::kNone ? 0 : arguments[3];
    return gemm_->Enqueue(*call, rows, {arguments[0], arguments[1], arguments[2], bias}, stream);
  }
  const KernelCall& call = *launch.call.AsKernelCall();
  return kernels_[call.kernel].Enqueue(call, rows, std::move(arguments), start, stream);
}

}  // namespace llmc
