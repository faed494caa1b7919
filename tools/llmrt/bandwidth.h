// The speed of a device's memory, which a profile compares kernels with.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "runtime/device.h"

namespace llmc {

struct Bandwidth {
  double bytes_per_second;
  std::string source;  // How the figure is known.
};

// A measurement takes half a gigabyte for a moment, so this comes before a plan is loaded.
// `threads` is as in OpenDevice.
absl::StatusOr<Bandwidth> FindBandwidth(const DeviceInfo& device, int threads);

}  // namespace llmc
