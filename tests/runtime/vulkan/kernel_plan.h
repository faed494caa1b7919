// A Vulkan plan put together by hand from small kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "codegen/ops/gpu_backend.h"
#include "codegen/plan_builder.h"
#include "runtime/device.h"
#include "tests/support/files.h"

namespace llmc {

// Kernels use buffer indices as their operands. Each runs as one block for each row, of kThreads
// threads, and a row of logits has a float for each thread.
class KernelPlan {
 public:
  static constexpr int kThreads = 128;
  static constexpr int kStep = 0;
  static constexpr int kLogits = 1;

  KernelPlan();

  template <typename Word>
  int AddWeights(const std::vector<Word>& words) {
    return AddWeightBytes({reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size()});
  }
  int AddBuffer(Space space, uint64_t words);
  void AddLaunch(absl::FunctionRef<void()> kernel, Extent extent = Extent::kOutputs);

  // Puts the kernels in the plan.
  absl::Status Compile();
  Plan& plan() { return plan_; }

  // These need Compile first.
  absl::Status Load();
  absl::StatusOr<std::vector<float>> Run(int tokens = 1, int outputs = 1);
  Device& device() { return *device_; }

 private:
  int AddWeightBytes(absl::Span<const uint8_t> bytes);
  absl::StatusOr<std::shared_ptr<const PlanFile>> Write() const;

  Plan plan_;
  PlanBuilder builder_{plan_};
  std::unique_ptr<GpuTarget> target_;
  std::vector<KernelVariants> kernels_;
  std::vector<uint8_t> weights_;
  ScratchDirectory directory_;
  std::unique_ptr<Device> device_;
};

}  // namespace llmc
