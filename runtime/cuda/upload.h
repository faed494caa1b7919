#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "runtime/cuda/driver.h"

namespace llmc {

// Copies part of a mapped file to the device, and returns when it has arrived. Reading the file,
// copying it to pinned memory and the transfers from there all overlap.
absl::Status Upload(const CudaDriver& driver, const CudaContext& context,
                    absl::Span<const uint8_t> from, CUdeviceptr to, CUstream stream);

}  // namespace llmc
