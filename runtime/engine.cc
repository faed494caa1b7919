#include "runtime/engine.h"

#include <utility>

#include "base/status.h"
#include "runtime/devices.h"
#include "runtime/finite.h"
#include "runtime/memory_fit.h"

namespace llmc {

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(std::shared_ptr<const PlanFile> file,
                                                       const EngineOptions& options) {
  const Plan& plan = file->plan();
  ASSIGN_OR_RETURN(const DeviceInfo info, FindDevice(plan.target, options.device));
  ASSIGN_OR_RETURN(std::unique_ptr<Device> device,
                   OpenDevice(info, options.threads, options.dependent_launch));
  ASSIGN_OR_RETURN(const uint64_t available_bytes, device->AvailableBytes());
  const MemoryRequest request{options.context, options.sequences, options.max_outputs,
                              options.reuse};
  ASSIGN_OR_RETURN(MemoryFit fit, FitInMemory(plan, request, available_bytes));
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
  if (logits.ok() && !AllFinite(*logits)) {
    logits = NotFiniteError();
  }
  if (logits.ok() && observes_launches()) {
    if (absl::Status seen = launch_observer_(*step, launch_times_); !seen.ok()) logits = seen;
  }
  if (!logits.ok()) {
    for (const Chunk& chunk : chunks) {
      Rewind(chunk.sequence, length(chunk.sequence) - static_cast<int>(chunk.tokens.size()));
    }
  }
  return logits;
}

void Engine::ObserveLaunches(LaunchObserver observer) {
  launch_observer_ = std::move(observer);
  device_->TimeLaunches(observes_launches() ? &launch_times_ : nullptr);
}

}  // namespace llmc
