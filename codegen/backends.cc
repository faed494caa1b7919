#include "codegen/backends.h"

#include "base/status.h"
#include "codegen/cpu/cpu_backend.h"

namespace llmc {

absl::StatusOr<std::unique_ptr<Backend>> MakeBackend(
    Target target, [[maybe_unused]] const std::vector<int>& variants) {
  switch (target) {
    case Target::kCpu:
      return MakeCpuBackend();

    case Target::kCuda:
      break;

    case Target::kVulkan:
      break;
  }
  return Invalid("unknown target");
}

}  // namespace llmc
