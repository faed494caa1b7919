#include "codegen/lowering.h"

#include "base/status.h"
#include "codegen/buffer_table.h"
#include "codegen/ops/sampling_tree.h"
#include "codegen/task_selection.h"
#include "ir/region.h"

namespace llmc {
namespace {

// Adds the buffers that sampling needs, and notes them in the plan.
BoundTask BindSampling(int step, PlanBuilder& builder, Plan& plan) {
  const int vocabulary = plan.model->vocabulary_size;
  plan.draws = builder.AddBuffer("draws", Space::kState, {.per_sequence = sizeof(Draw)});
  plan.drawn = builder.AddBuffer("drawn", Space::kHost, {.fixed = sizeof(Drawn)});
  const int scratch =
      builder.AddBuffer("sample: tournament", Space::kArena,
                        {.per_sequence = simt::SamplingTree(vocabulary).words() * sizeof(int32_t)});
  BoundTask bound{.name = "sample", .extent = Extent::kOutputs};
  for (const int buffer : {step, plan.logits, plan.draws, plan.drawn, scratch}) {
    bound.arguments.push_back({.buffer = buffer});
  }
  bound.task.Set(
      SampleTask{.vocabulary = vocabulary, .logits = 1, .draws = 2, .drawn = 3, .scratch = 4});
  return bound;
}

}  // namespace

absl::Status Lower(const ir::Graph& graph, Backend& backend, Plan& plan) {
  PlanBuilder builder(plan);
  BufferTable buffers(graph, backend.matrix_order(), builder);
  for (const ir::Region& region : ir::Regions(graph)) {
    ASSIGN_OR_RETURN(const BoundTask task, SelectTask(graph, region, buffers));
    RETURN_IF_ERROR(InContext(backend.Lower(task, builder), task.name));
  }
  plan.logits = buffers.BufferOf(graph.output);
  const bool samples = plan.target != Target::kCpu &&
                       plan.model->vocabulary_size <= simt::SamplingTree::kMaxVocabulary;
  if (!samples) return absl::OkStatus();
  return backend.Lower(BindSampling(buffers.step(), builder, plan), builder);
}

}  // namespace llmc
