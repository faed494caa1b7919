#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

namespace llmc::cpu {

struct Unmap {
  void operator()(uint8_t* data) const;
  uint64_t bytes;
};

// Zeros that take physical memory only once they are touched.
using AnonymousMemory = std::unique_ptr<uint8_t, Unmap>;

enum class PageSize : uint8_t { kSmall, kHuge };

absl::StatusOr<AnonymousMemory> MapAnonymous(uint64_t bytes, PageSize pages);

}  // namespace llmc::cpu
