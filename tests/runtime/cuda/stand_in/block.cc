#include "tests/runtime/cuda/stand_in/block.h"

#include <ucontext.h>

#include <csetjmp>
#include <memory>
#include <utility>

#include "absl/strings/str_format.h"
#include "tests/runtime/cuda/stand_in/state.h"

namespace llmc::stand_in {

Phases phases;

namespace {

constexpr size_t kStackBytes = 512 << 10;

// Where a thread has stopped.
struct Stop {
  enum Kind { kBarrier, kExchange, kEnd } kind;
  int line;

  bool operator==(const Stop&) const = default;
};

// A stack is entered once with setcontext. After that _longjmp switches, with no system call.
struct Fiber {
  std::unique_ptr<char[]> stack;
  std::jmp_buf start;
  std::jmp_buf resume;
  bool started = false;
  Stop stop;
};

std::vector<std::unique_ptr<Fiber>> fibers;  // By thread. They are kept between launches.
std::jmp_buf scheduler;
WarpWords offers;     // To the exchange that the running warp is reaching,
WarpWords exchanged;  // and to its last one.
const Grid* running_grid = nullptr;

Fiber& RunningFiber() { return *fibers[threadIdx.x]; }

void FiberMain() {
  if (_setjmp(RunningFiber().start) != 0) {
    running_grid->entry.run_thread(running_grid->arguments.data());
    RunningFiber().stop = {Stop::kEnd, 0};
  }
  _longjmp(scheduler, 1);
}

void AddFiber() {
  threadIdx.x = fibers.size();
  Fiber& fiber = *fibers.emplace_back(std::make_unique<Fiber>());
  // Stacks of one size would all compete for the same cache sets.
  const size_t bytes = kStackBytes + 320 * fibers.size();
  fiber.stack = std::make_unique_for_overwrite<char[]>(bytes);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_size = bytes};
  makecontext(&context, FiberMain, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

void Yield(Fiber& fiber, Stop stop) {
  fiber.stop = stop;
  if (_setjmp(fiber.resume) == 0) _longjmp(scheduler, 1);
}

void RunUntilStop(u32 thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler) != 0) return;
  Fiber& fiber = RunningFiber();
  _longjmp(std::exchange(fiber.started, true) ? fiber.resume : fiber.start, 1);
}

void FaultAt(CUresult error, int line, std::string_view what) {
  Fault(error,
        absl::StrFormat("%s (%s, line %d, block %d,%d, thread %d)", what, running_grid->kernel_name,
                        line, blockIdx.x, blockIdx.y, threadIdx.x));
}

// Checks that a thread stopped where another did.
bool Converges(u32 thread, u32 other) {
  const Stop& stop = fibers[thread]->stop;
  const Stop& expected = fibers[other]->stop;
  if (stop == expected) return true;
  FaultAt(CUDA_ERROR_LAUNCH_FAILED, stop.kind == Stop::kEnd ? expected.line : stop.line,
          "a barrier or shuffle that some threads miss");
  return false;
}

// Runs a warp through its exchanges, to a barrier or the end. Returns false after a fault.
bool RunWarp(u32 first) {
  while (true) {
    for (u32 thread = first; thread < first + kWarpThreads; ++thread) {
      RunUntilStop(thread);
      if (state.fault != CUDA_SUCCESS || !Converges(thread, first)) return false;
    }
    if (fibers[first]->stop.kind != Stop::kExchange) return true;
    exchanged = offers;
  }
}

bool RunBlock(u32 threads) {
  for (u32 thread = 0; thread < threads; ++thread) fibers[thread]->started = false;
  phases.first_of_block = phases.current + 1;
  do {
    ++phases.current;
    for (u32 first = 0; first < threads; first += kWarpThreads) {
      if (!RunWarp(first) || !Converges(first, 0)) return false;
    }
  } while (fibers[0]->stop.kind == Stop::kBarrier);
  return true;
}

}  // namespace

void RunGrid(const Grid& grid) {
  while (fibers.size() < grid.threads) AddFiber();
  running_grid = &grid;
  gridDim = grid.blocks;
  for (blockIdx.y = 0; blockIdx.y < grid.blocks.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < grid.blocks.x; ++blockIdx.x) {
      if (!RunBlock(grid.threads)) return;
    }
  }
}

void WaitForBlock(int line) { Yield(RunningFiber(), {Stop::kBarrier, line}); }

const WarpWords& ExchangeInWarp(LaneWords offered, int line) {
  offers[threadIdx.x % kWarpThreads] = offered;
  Yield(RunningFiber(), {Stop::kExchange, line});
  return exchanged;
}

void FailThread(CUresult error, int line, std::string_view what) {
  FaultAt(error, line, what);
  _longjmp(scheduler, 1);
}

}  // namespace llmc::stand_in
