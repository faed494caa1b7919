#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "codegen/tuning.h"

namespace llmc {

// Gives each kernel a cubin for each compute capability (by default 80 and 90), and PTX that the
// driver can compile for any later GPU. It needs NVRTC and no GPU.
absl::StatusOr<std::unique_ptr<Backend>> MakeCudaBackend(std::vector<int> architectures,
                                                         const Tuning& tuning = {});

}  // namespace llmc
