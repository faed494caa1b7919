#include "runtime/cpu/cpu_device.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "hwy/timer.h"
#include "runtime/cpu/anonymous_memory.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/kernels/instruction_set.h"
#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu/tasks.h"
#include "runtime/finite.h"
#include "runtime/read_ahead.h"
#include "runtime/text/stopwatch.h"

namespace llmc {
namespace cpu {
namespace {

constexpr int kMaxThreads = 1024;
// For what the program allocates after loading: workspaces, the tokenizer, the sampler and text.
constexpr uint64_t kReservedBytes = 32 << 20;

class CpuDevice : public Device {
 public:
  explicit CpuDevice(std::unique_ptr<ThreadPool> pool)
      : pool_(std::move(pool)), workspaces_(pool_->threads()) {}

  // The weights count like any other memory. They could be paged out, but every step reads them
  // all.
  absl::StatusOr<uint64_t> AvailableBytes() override {
    return std::max(Host().AvailableMemory(), kReservedBytes) - kReservedBytes;
  }

  absl::Status Load(std::shared_ptr<const PlanFile> file, const MemoryLayout& memory) override {
    file_ = std::move(file);
    PreferHugePages(file_->weights());
    ASSIGN_OR_RETURN(
        arena_, MapAnonymous(memory.arena_bytes + kTilePadding * sizeof(float), PageSize::kHuge));
    // Huge pages would make every layer's cache take megabytes from its first token.
    ASSIGN_OR_RETURN(state_, MapAnonymous(memory.state_bytes, PageSize::kSmall));
    for (const Placement& placement : memory.buffers) buffers_.push_back(AddressOf(placement));
    for (const Launch& launch : file_->plan().launches) RETURN_IF_ERROR(Prepare(launch));
    FindNextWeights();
    return absl::OkStatus();
  }

  absl::StatusOr<absl::Span<const float>> Run(const Step& step) override {
    for (Workspace& workspace : workspaces_) workspace.met_overflow = false;
    const RowCounts rows{step.token_count, step.output_count};
    if (times_ != nullptr) times_->clear();
    Stopwatch stopwatch;
    for (int index = 0; index < launches_.size(); ++index) {
      const PreparedLaunch& prepared = launches_[index];
      if (!IsScheduled(*prepared.launch, {rows})) continue;
      Invocation invocation{step,          rows[prepared.launch->extent], prepared.operands,
                            *pool_,        absl::MakeSpan(workspaces_),   {},
                            ++invocations_};
      if (rows.tokens <= kFewTokens) invocation.next_weights = prepared.next_weights;
      RunTask(*prepared.task, invocation);
      if (times_ != nullptr) AppendTime(index, stopwatch.Lap());
    }
    if (std::ranges::any_of(workspaces_, &Workspace::met_overflow)) return NotFiniteError();
    const Plan& plan = file_->plan();
    return absl::Span<const float>(
        static_cast<const float*>(buffers_[plan.logits]),
        rows.outputs * plan.buffers[plan.logits].size->per_row / sizeof(float));
  }

  void TimeLaunches(std::vector<LaunchTime>* times) override { times_ = times; }

  absl::Status Read(int buffer, absl::Span<float> out) override {
    std::copy_n(static_cast<const float*>(buffers_[buffer]), out.size(), out.data());
    return absl::OkStatus();
  }

 private:
  struct PreparedLaunch {
    const Launch* launch;
    const Task* task;
    std::vector<void*> operands;
    std::vector<absl::Span<const uint8_t>> next_weights;  // Of a matmul that another follows.
  };

  void AppendTime(int launch, absl::Duration duration) {
    const absl::Duration start =
        times_->empty() ? absl::ZeroDuration() : times_->back().start + times_->back().duration;
    times_->push_back({launch, start, duration});
  }

  void* AddressOf(const Placement& placement) const {
    switch (placement.space) {
      case Space::kStep:  // Tasks read the caller's.
      case Space::kHost:
        break;
      case Space::kWeights:
        return const_cast<uint8_t*>(file_->weights().data()) + placement.offset;
      case Space::kArena:
        return arena_.get() + placement.offset;
      case Space::kState:
        return state_.get() + placement.offset;
    }
    return nullptr;
  }

  absl::Status Prepare(const Launch& launch) {
    const CpuCall* call = launch.call.AsCpuCall();
    if (call == nullptr) return Invalid("this plan was not compiled for the CPU");
    RETURN_IF_ERROR(CheckTask(call->task));
    for (Workspace& workspace : workspaces_) workspace.Reserve(call->task);
    std::vector<void*>& operands = launches_.emplace_back(&launch, &call->task).operands;
    for (const Argument& argument : launch.arguments) operands.push_back(buffers_[argument.buffer]);
    return absl::OkStatus();
  }

  void FindNextWeights() {
    PreparedLaunch* previous = nullptr;
    for (PreparedLaunch& launch : launches_) {
      const MatmulTask* task = launch.task->AsMatmulTask();
      if (task == nullptr) continue;
      if (previous != nullptr)
        previous->next_weights = FirstWeightsOf(*task, launch.operands, *pool_);
      previous = &launch;
    }
  }

  std::unique_ptr<ThreadPool> pool_;
  std::vector<Workspace> workspaces_;
  std::shared_ptr<const PlanFile> file_;
  AnonymousMemory arena_;
  AnonymousMemory state_;
  std::vector<void*> buffers_;
  std::vector<PreparedLaunch> launches_;
  uint64_t invocations_ = 0;
  std::vector<LaunchTime>* times_ = nullptr;
};

}  // namespace
}  // namespace cpu

absl::StatusOr<std::vector<DeviceInfo>> ListCpuDevices() {
  const cpu::Host host;
  char name[100] = "";
  const bool has_name = hwy::platform::GetCpuString(name);
  return std::vector<DeviceInfo>{
      {.target = Target::kCpu,
       .name = has_name ? name : "CPU",
       .details = absl::StrCat(cpu::InstructionSetInUse(), ", ", host.UsableCores(), " cores"),
       .total_bytes = host.TotalMemory()}};
}

absl::StatusOr<std::unique_ptr<cpu::ThreadPool>> StartCpuThreads(int threads) {
  if (threads < 0 || threads > cpu::kMaxThreads) {
    return Invalid("cannot use ", threads, " threads; choose from 1 to ", cpu::kMaxThreads);
  }
  return cpu::ThreadPool::Create(threads == 0 ? cpu::Host().UsableCores() : threads);
}

absl::StatusOr<std::unique_ptr<Device>> OpenCpuDevice(int threads) {
  ASSIGN_OR_RETURN(std::unique_ptr<cpu::ThreadPool> pool, StartCpuThreads(threads));
  return std::make_unique<cpu::CpuDevice>(std::move(pool));
}

}  // namespace llmc
