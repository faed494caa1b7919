#include "tests/runtime/cuda/stand_in/dependency_check.h"

#include <array>
#include <set>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/runtime/cuda/stand_in/block.h"
#include "tests/runtime/cuda/stand_in/state.h"

namespace llmc::stand_in {
namespace {

// For each way of touching an argument, a line of the kernel that did, or 0.
struct Touches {
  int store = 0;
  int early_store = 0;
  int early_load = 0;
};

struct RunningLaunch {
  absl::Span<const Window> arguments;
  std::vector<Touches> touches;
  bool may_overlap = false;
  uint64_t threads_that_waited = 0;
};

RunningLaunch launch;
// For each thread, the first phase of the last block in which it waited.
std::array<uint64_t, 1024> last_waits;
// The allocations that launches have stored to, since the last one that started in its turn.
std::set<const Usage*> stored_in_flight;

bool HasWaited() { return last_waits[threadIdx.x] == phases.first_of_block; }

void CheckArgument(const KernelImage& image, const KernelImage::Use& use) {
  const auto forbid = [&](int line, std::string_view what) {
    if (line == 0) return;
    Fault(CUDA_ERROR_LAUNCH_FAILED,
          absl::StrFormat("%s (%s, line %d, argument %d)", what, image.name, line, use.parameter));
  };
  const Touches& touches = launch.touches[use.parameter];
  if (!use.written) forbid(touches.store, "a store that the plan does not mark");
  if (!launch.may_overlap) return;
  forbid(touches.early_store, "a store before the wait");
  if (stored_in_flight.contains(launch.arguments[use.parameter].usage)) {
    forbid(touches.early_load, "a load before the wait, of memory that a running launch writes");
  }
  if (!use.early) forbid(touches.early_load, "a load before the wait that the plan does not mark");
}

}  // namespace

void BeginLaunch(absl::Span<const Window> arguments, bool dependent) {
  launch = {arguments, std::vector<Touches>(arguments.size()), dependent};
  if (!dependent) stored_in_flight.clear();
}

void NoteRelease() { launch.may_overlap = true; }

void NoteWait() {
  launch.may_overlap = true;
  if (!HasWaited()) ++launch.threads_that_waited;
  last_waits[threadIdx.x] = phases.first_of_block;
}

void NoteAccess(const Window& window, bool stores, int line) {
  Touches& touches = launch.touches[&window - launch.arguments.data()];
  if (stores) touches.store = line;
  if (!HasWaited()) (stores ? touches.early_store : touches.early_load) = line;
}

void EndLaunch(const KernelImage& image, uint64_t threads) {
  if (launch.may_overlap && launch.threads_that_waited != threads) {
    Fault(CUDA_ERROR_LAUNCH_FAILED, absl::StrFormat("a thread that never waits (%s)", image.name));
  }
  for (const KernelImage::Use& use : image.uses) CheckArgument(image, use);
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    if (launch.touches[i].store != 0) stored_in_flight.insert(launch.arguments[i].usage);
  }
}

}  // namespace llmc::stand_in
