#include "codegen/cuda/cuda_backend.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "codegen/cuda/nvrtc.h"
#include "codegen/cuda/printer.h"
#include "runtime/cuda/driver.h"

namespace llmc {
namespace {

// The most that a kernel may declare statically.
constexpr int kSharedBytes = 48 << 10;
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
  absl::StatusOr<CompiledKernel> result = absl::UnknownError("not compiled yet");
};

class CudaTarget final : public GpuTarget {
 public:
  CudaTarget(Nvrtc nvrtc, std::set<int> architectures)
      : nvrtc_(std::move(nvrtc)), architectures_(std::move(architectures)) {}

  GpuCapabilities capabilities() const override {
    return {.subgroup_widths = {kWarpThreads}, .shared_bytes = kSharedBytes, .has_gemm = true};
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
    Run(jobs);
    for (Job& job : jobs) {
      RETURN_IF_ERROR(InContext(job.result.status(), job.kernel->name));
      std::vector<Binary>& binaries = job.kernel->binaries;
      if (job.architecture == *architectures_.begin())
        binaries.push_back(std::move(job.result->ptx));
      binaries.push_back(std::move(job.result->cubin));
    }
    return absl::OkStatus();
  }

 private:
  void Run(std::vector<Job>& jobs) const {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < jobs.size(); i = next++) {
        jobs[i].result = nvrtc_.Compile(jobs[i].kernel->source, jobs[i].architecture);
      }
    };
    std::vector<std::jthread> threads(
        std::clamp(std::thread::hardware_concurrency(), 1U, kMaxCompileThreads));
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }

  Nvrtc nvrtc_;
  std::set<int> architectures_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GpuTarget>> MakeCudaTarget(std::vector<int> architectures) {
  if (architectures.empty()) architectures = {80, 90};
  ASSIGN_OR_RETURN(Nvrtc nvrtc, Nvrtc::Load());
  ASSIGN_OR_RETURN(std::vector<int> known, nvrtc.Architectures());
  std::erase_if(known, [](int architecture) { return architecture < kMinCudaArchitecture; });
  for (const int architecture : architectures) {
    if (std::ranges::find(known, architecture) != known.end()) continue;
    return Unsupported("cannot compile for sm_", architecture, "; --arch takes sm_",
                       absl::StrJoin(known, ", sm_"));
  }
  return std::make_unique<CudaTarget>(std::move(nvrtc),
                                      std::set(architectures.begin(), architectures.end()));
}

absl::StatusOr<std::unique_ptr<Backend>> MakeCudaBackend(std::vector<int> architectures) {
  ASSIGN_OR_RETURN(std::unique_ptr<GpuTarget> target, MakeCudaTarget(std::move(architectures)));
  return MakeGpuBackend(std::move(target));
}

}  // namespace llmc
