#include "runtime/engine.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/check.h"
#include "base/status.h"
#include "runtime/cpu/kernels/reductions.h"
#include "runtime/devices.h"
#include "runtime/finite.h"
#include "runtime/memory_fit.h"
#include "runtime/steps_ahead.h"

namespace llmc {

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(std::shared_ptr<const PlanFile> file,
                                                       const EngineOptions& options) {
  const Plan& plan = file->plan();
  ASSIGN_OR_RETURN(const DeviceInfo info, FindDevice(plan.target, options.device));
  ASSIGN_OR_RETURN(std::unique_ptr<Device> device,
                   OpenDevice(info, options.threads, options.dependent_launch));
  ASSIGN_OR_RETURN(uint64_t available_bytes, device->AvailableBytes());
  if (info.holds_logits_twice) {
    const uint64_t rows = RowBucket(std::clamp(options.max_outputs, 1, kMaxStepTokens));
    available_bytes -=
        std::min(available_bytes, rows * plan.model->vocabulary_size * sizeof(float));
  }
  ASSIGN_OR_RETURN(MemoryFit fit, FitInMemory(plan, options, available_bytes));
  RETURN_IF_ERROR(device->Load(file, fit.memory));
  return std::unique_ptr<Engine>(
      new Engine(std::move(file), info, std::move(device), std::move(fit.memory), fit.context));
}

Engine::Engine(std::shared_ptr<const PlanFile> file, DeviceInfo device_info,
               std::unique_ptr<Device> device, MemoryLayout memory, int context)
    : file_(std::move(file)),
      device_info_(std::move(device_info)),
      device_(std::move(device)),
      memory_(std::move(memory)),
      steps_(memory_.limits, context, plan().model->vocabulary_size) {}

absl::StatusOr<absl::Span<const float>> Engine::Run(absl::Span<const Chunk> chunks) {
  ASSIGN_OR_RETURN(const Step* step, steps_.Append(chunks));
  absl::StatusOr<absl::Span<const float>> logits = device_->Run(*step);
  if (logits.ok() && !cpu::AllFinite(*logits)) {
    logits = NotFiniteError();
  }
  if (logits.ok()) {
    if (absl::Status seen = ReportLaunches(*step); !seen.ok()) logits = seen;
  }
  if (!logits.ok()) {
    for (const Chunk& chunk : chunks) {
      Rewind(chunk.sequence, length(chunk.sequence) - static_cast<int>(chunk.tokens.size()));
    }
  }
  return logits;
}

absl::Status Engine::RunAndDraw(
    absl::Span<const Chunk> chunks, absl::Span<const Draw> draws, int max_steps,
    absl::FunctionRef<absl::StatusOr<bool>(absl::Span<const int32_t>)> visit) {
  RETURN_IF_ERROR(CheckDraws(chunks, draws, max_steps));
  std::vector<int32_t> tokens(chunks.size());
  std::vector<Chunk> following;
  for (const Chunk& chunk : chunks) {
    following.push_back({chunk.sequence, {&tokens[following.size()], 1}});
    steps_.Reserve(chunk.sequence, length(chunk.sequence) + max_steps);
  }
  // This also gives back the pages that were not reached.
  int unseen = 0;
  const absl::Cleanup rewind = [&] {
    for (const Chunk& chunk : chunks) Rewind(chunk.sequence, length(chunk.sequence) - unseen);
  };

  ASSIGN_OR_RETURN(const Step* step, steps_.Append(chunks));
  unseen = 1;
  RETURN_IF_ERROR(device_->queue()->Start(*step, draws));
  StepsAhead ahead(*device_->queue(), *step, max_steps);
  for (int count = 1;; ++count) {
    RETURN_IF_ERROR(ahead.Next(absl::MakeSpan(tokens)));
    RETURN_IF_ERROR(ReportLaunches(*step));
    unseen = 0;
    ASSIGN_OR_RETURN(const bool goes_on, visit(tokens));
    if (!goes_on || count == max_steps) return absl::OkStatus();
    ASSIGN_OR_RETURN(step, steps_.Append(following));
    unseen = 1;
  }
}

absl::Status Engine::CheckDraws(absl::Span<const Chunk> chunks, absl::Span<const Draw> draws,
                                int max_steps) const {
  CHECK(can_draw() && draws.size() == chunks.size() && max_steps > 0);
  RETURN_IF_ERROR(steps_.Check(chunks));
  for (const Chunk& chunk : chunks) {
    CHECK(chunk.tokens.size() == 1 && chunk.outputs == 1);
    RETURN_IF_ERROR(steps_.CheckRoom(chunk.sequence, max_steps));
  }
  return absl::OkStatus();
}

absl::Status Engine::ReportLaunches(const Step& step) const {
  return observes_launches() ? launch_observer_(step, launch_times_) : absl::OkStatus();
}

void Engine::ObserveLaunches(LaunchObserver observer) {
  launch_observer_ = std::move(observer);
  device_->TimeLaunches(observes_launches() ? &launch_times_ : nullptr);
}

}  // namespace llmc
