#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "absl/types/span.h"

namespace llmc {

// Has the system start to read part of a mapped file, and returns without waiting for it.
inline void StartReading(absl::Span<const uint8_t> bytes) {
  // Linux cuts each request short at the disk's read-ahead window, whose default this is.
  constexpr size_t kAdviceBytes = 128 << 10;
  for (size_t offset = 0; offset < bytes.size(); offset += kAdviceBytes) {
    const absl::Span<const uint8_t> piece = bytes.subspan(offset, kAdviceBytes);
    const size_t into_page = reinterpret_cast<uintptr_t>(piece.data()) % getpagesize();
    madvise(const_cast<uint8_t*>(piece.data()) - into_page, into_page + piece.size(),
            MADV_WILLNEED);
  }
}

}  // namespace llmc
