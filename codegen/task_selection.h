#pragma once

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "codegen/buffer_table.h"
#include "ir/region.h"

namespace llmc {

// The task that computes a region.
absl::StatusOr<BoundTask> SelectTask(const ir::Graph& graph, const ir::Region& region,
                                     BufferTable& buffers);

}  // namespace llmc
