#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "absl/types/span.h"

namespace llmc {

inline void AdviseOn(absl::Span<const uint8_t> bytes, int advice) {
  const size_t into_page = reinterpret_cast<uintptr_t>(bytes.data()) % getpagesize();
  madvise(const_cast<uint8_t*>(bytes.data()) - into_page, into_page + bytes.size(), advice);
}

// Has the system start to read part of a mapped file, and returns without waiting for it.
inline void StartReading(absl::Span<const uint8_t> bytes) {
  // Linux cuts each request short at the disk's read-ahead window, whose default this is.
  constexpr size_t kAdviceBytes = 128 << 10;
  for (size_t offset = 0; offset < bytes.size(); offset += kAdviceBytes) {
    AdviseOn(bytes.subspan(offset, kAdviceBytes), MADV_WILLNEED);
  }
}

// Has the system read what is not yet cached of a mapped file into huge pages, where it can. They
// take far fewer faults to map, and misses of the TLB to read.
inline void PreferHugePages(absl::Span<const uint8_t> bytes) { AdviseOn(bytes, MADV_HUGEPAGE); }

}  // namespace llmc
