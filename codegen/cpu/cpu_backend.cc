#include "codegen/cpu/cpu_backend.h"

#include <utility>

#include "base/status.h"
#include "runtime/cpu/scratch.h"
#include "runtime/plan/step.h"

namespace llmc {
namespace {

class CpuBackend : public Backend {
 public:
  WeightOrder matrix_order() const override { return WeightOrder::kLanes; }

  absl::Status Lower(const BoundTask& bound, PlanBuilder& builder) override {
    RETURN_IF_ERROR(cpu::CheckTask(bound.task));
    Launch launch;
    launch.name = bound.name;
    launch.extent = bound.extent;
    launch.min_rows = 1;
    launch.max_rows = kMaxStepTokens;
    launch.arguments = bound.arguments;
    launch.call.Set(CpuCall{.task = bound.task});

    const auto add_scratch = [&](std::string_view purpose, const BufferSize& size) {
      const int buffer =
          builder.AddBuffer(absl::StrCat(bound.name, " ", purpose), Space::kArena, size);
      launch.arguments.push_back({.buffer = buffer, .written = true});
    };
    if (const MatmulTask* matmul = bound.task.AsMatmulTask()) {
      for (const WeightForm& form : cpu::FormsOf(*matmul)) {
        add_scratch(
            absl::StrCat("input for ", FormName(form)),
            {.per_row = cpu::SlabRowBytes(form, matmul->prologue->width), .extent = bound.extent});
      }
    }
    if (const AttentionTask* attention = bound.task.AsAttentionTask()) {
      add_scratch("partial results", {.fixed = cpu::AttentionScratchBytes(*attention->shape)});
    }
    builder.AddLaunch(std::move(launch));
    return absl::OkStatus();
  }

  absl::Status Finish(Plan& /*plan*/) override { return absl::OkStatus(); }
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend() { return std::make_unique<CpuBackend>(); }

}  // namespace llmc
