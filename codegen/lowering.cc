#include "codegen/lowering.h"

#include "base/status.h"
#include "codegen/buffer_table.h"
#include "codegen/task_selection.h"
#include "ir/region.h"

namespace llmc {

absl::Status Lower(const ir::Graph& graph, Backend& backend, Plan& plan) {
  PlanBuilder builder(plan);
  BufferTable buffers(graph, backend.matrix_order(), builder);
  for (const ir::Region& region : ir::Regions(graph)) {
    ASSIGN_OR_RETURN(const BoundTask task, SelectTask(graph, region, buffers));
    RETURN_IF_ERROR(InContext(backend.Lower(task, builder), task.name));
  }
  plan.logits = buffers.BufferOf(graph.output);
  return absl::OkStatus();
}

}  // namespace llmc
