#include "runtime/cuda/loaded_kernel.h"

#include <string>
#include <utility>

#include "base/arithmetic.h"
#include "base/status.h"

namespace llmc {
namespace {

// Code compiled for earlier GPUs has no dependency wait, wherever it runs: see prelude.cuh.
constexpr int kMinWaitingArchitecture = 90;

// A cubin serves the later minor versions of its own major version; PTX serves all later versions.
bool RunsOn(const Binary& binary, int architecture) {
  if (binary.variant > architecture) return false;
  return binary.kind == BinaryKind::kPtx ||
         (binary.kind == BinaryKind::kCubin && binary.variant / 10 == architecture / 10);
}

std::pair<bool, int> Preference(const Binary& binary) {
  return {binary.kind == BinaryKind::kCubin, binary.variant};
}

}  // namespace

absl::StatusOr<const Binary*> ChooseBinary(const Kernel& kernel, int architecture) {
  const Binary* best = nullptr;
  for (const Binary& binary : kernel.binaries) {
    if (!RunsOn(binary, architecture)) continue;
    if (best == nullptr || Preference(binary) > Preference(*best)) best = &binary;
  }
  if (best != nullptr) return best;
  return absl::FailedPreconditionError(
      absl::StrCat("the plan was compiled for newer GPUs than this one, which is sm_", architecture,
                   "\nCompile it again with --arch sm_", architecture, "."));
}

absl::Status CheckKernelsWait(const Plan& plan, int architecture) {
  if (architecture < kMinWaitingArchitecture) {
    return Unsupported("--dependent-launch needs sm_", kMinWaitingArchitecture,
                       " or later, and this GPU is sm_", architecture, "\nLeave it out.");
  }
  for (const Kernel& kernel : plan.kernels) {
    ASSIGN_OR_RETURN(const Binary* binary, ChooseBinary(kernel, architecture));
    if (binary->variant >= kMinWaitingArchitecture) continue;
    return Unsupported("--dependent-launch needs code for sm_", kMinWaitingArchitecture,
                       " or later, and this GPU would run the plan's for sm_", binary->variant,
                       "\nLeave it out, or compile again with --arch sm_", architecture, ".");
  }
  return absl::OkStatus();
}

absl::StatusOr<LoadedKernel> LoadedKernel::Load(const CudaDriver& driver, const Kernel& kernel,
                                                int architecture) {
  ASSIGN_OR_RETURN(const Binary* binary, ChooseBinary(kernel, architecture));
  // The driver takes no length, and reads PTX up to a null character.
  const std::string image(binary->code.begin(), binary->code.end());
  LoadedKernel loaded(driver, kernel.threads);
  RETURN_IF_ERROR(InContext(driver.cuModuleLoadData(loaded.module_.out(), image.c_str()),
                            absl::StrCat("cannot load the kernel ", kernel.name)));
  RETURN_IF_ERROR(
      driver.cuModuleGetFunction(&loaded.function_, loaded.module_.get(), kernel.name.c_str()));
  return loaded;
}

absl::Status LoadedKernel::Enqueue(const KernelCall& call, int rows,
                                   std::vector<CUdeviceptr> arguments, Start start,
                                   CUstream stream) const {
  std::vector<void*> parameters;
  parameters.reserve(arguments.size());
  for (CUdeviceptr& argument : arguments) parameters.push_back(&argument);
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(call.blocks),
                              .gridDimY = static_cast<unsigned>(CeilDiv(rows, call.rows_per_block)),
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(threads_),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = 0,  // Kernels declare theirs statically.
                              .hStream = stream,
                              .attrs = &early,
                              .numAttrs = start == Start::kEarly ? 1U : 0U};
  return driver_.cuLaunchKernelEx(&config, function_, parameters.data(), /*extra=*/nullptr);
}

}  // namespace llmc
