#include "runtime/cpu/anonymous_memory.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/status.h"

namespace llmc::cpu {

void Unmap::operator()(uint8_t* data) const { munmap(data, bytes); }

absl::StatusOr<AnonymousMemory> MapAnonymous(uint64_t bytes, PageSize pages) {
  bytes = std::max<uint64_t>(bytes, 1);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "cannot reserve ", bytes >> 20, " MiB of memory; choose a shorter context with -c"));
  }
  madvise(data, bytes, pages == PageSize::kHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return AnonymousMemory(static_cast<uint8_t*>(data), {bytes});
}

}  // namespace llmc::cpu
