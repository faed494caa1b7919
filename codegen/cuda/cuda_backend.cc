#include "codegen/cuda/cuda_backend.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/parallel.h"
#include "base/status.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/cuda/printer.h"
#include "codegen/ops/gpu_backend.h"
#include "runtime/cuda/api.h"

namespace llmc {
namespace {

// The most that a kernel may declare statically.
constexpr int kSharedBytes = 48 << 10;
// On a multiprocessor. Each of 256 threads may then have 128 registers.
constexpr int kResidentBlocks = 2;
// Each compilation under way takes tens of megabytes.
constexpr unsigned kMaxCompileThreads = 8;

Kernel Describe(const simt::Function& function) {
  Kernel kernel;
  kernel.name = function.name;
  kernel.threads = function.threads;
  kernel.shared_bytes = function.shared_bytes();
  kernel.source = PrintCuda(function);
  return kernel;
}

// One kernel for one architecture.
struct Job {
  Kernel* kernel;
  int architecture;
  CompiledKernel result;
};

class CudaTarget final : public GpuTarget {
 public:
  CudaTarget(Nvrtc nvrtc, std::set<int> architectures)
      : nvrtc_(std::move(nvrtc)), architectures_(std::move(architectures)) {}

  GpuCapabilities capabilities() const override {
    const simt::MatrixUnit unit{.subgroup_width = kWarpThreads,
                                .side = 16,
                                .fragments = true,
                                .shared_bytes = kSharedBytes};
    return {.subgroup_widths = {kWarpThreads},
            .shared_bytes = kSharedBytes,
            .matrix_paths = {{Condition::NONE, unit}},
            .has_gemm = true,
            .overlaps_launches = true};
  }

  absl::Status Compile(absl::Span<const KernelVariants> kernels, Plan& plan) override {
    for (const KernelVariants& variants : kernels) plan.kernels.push_back(Describe(variants[0]));
    std::vector<Job> jobs;
    for (Kernel& kernel : plan.kernels) {
      for (const int architecture : architectures_) jobs.push_back({&kernel, architecture});
    }
    // With the longest first, the threads finish together.
    std::ranges::stable_sort(jobs, std::greater(),
                             [](const Job& job) { return job.kernel->source.size(); });
    RETURN_IF_ERROR(ParallelFor(jobs.size(), kMaxCompileThreads, [&](size_t index) {
      return InContext(Run(jobs[index]), jobs[index].kernel->name);
    }));
    for (Job& job : jobs) {
      std::vector<Binary>& binaries = job.kernel->binaries;
      // PTX serves the later GPUs that have no cubin. From the next major version on, its own does.
      if (!architectures_.contains(job.architecture / 10 * 10 + 10))
        binaries.push_back(std::move(job.result.ptx));
      binaries.push_back(std::move(job.result.cubin));
    }
    return absl::OkStatus();
  }

 private:
  // Left to itself, the assembler delays loads and even spills, to fit more blocks on a
  // multiprocessor. So it is told how many must fit, and that number falls until nothing spills.
  absl::Status Run(Job& job) const {
    const Kernel& kernel = *job.kernel;
    for (int blocks = kResidentBlocks; blocks > 0; --blocks) {
      ASSIGN_OR_RETURN(job.result, nvrtc_.Compile(kernel.source, job.architecture, blocks));
      if (job.result.cubin.spill_bytes == 0) break;
    }
    return absl::OkStatus();
  }

  Nvrtc nvrtc_;
  std::set<int> architectures_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> MakeCudaBackend(std::vector<int> architectures,
                                                         const Tuning& tuning) {
  if (architectures.empty()) architectures = {80, 90};
  ASSIGN_OR_RETURN(Nvrtc nvrtc, Nvrtc::Load());
  ASSIGN_OR_RETURN(std::vector<int> known, nvrtc.Architectures());
  std::erase_if(known, [](int architecture) { return architecture < kMinCudaArchitecture; });
  for (const int architecture : architectures) {
    if (std::ranges::find(known, architecture) != known.end()) continue;
    return Unsupported("cannot compile for sm_", architecture, "; --arch takes sm_",
                       absl::StrJoin(known, ", sm_"));
  }
  return MakeGpuBackend(std::make_unique<CudaTarget>(
                            std::move(nvrtc), std::set(architectures.begin(), architectures.end())),
                        tuning);
}

}  // namespace llmc
