#include "tools/llmrt/traffic.h"

#include <algorithm>

namespace llmc {
namespace {

// The tokens of a run share the positions that its last one sees.
uint64_t PositionsInUse(const Step& step) {
  uint64_t positions = 0;
  for (int first = 0; first < step.token_count; first = step.run_ends[first]) {
    positions += step.positions[step.run_ends[first] - 1] + 1;
  }
  return positions;
}

// A region's name starts with its kind.
bool IsLookup(const Launch& launch) { return launch.name.starts_with("lookup "); }

}  // namespace

Traffic::Traffic(const Plan& plan) : plan_(plan), is_gemm_operand_(plan.buffers.size()) {
  for (const Launch& launch : plan.launches) {
    if (launch.call.AsGemmCall() == nullptr) continue;
    for (const Argument& argument : launch.arguments) is_gemm_operand_[argument.buffer] = true;
  }
}

uint64_t Traffic::BytesOf(const Launch& launch, const Step& step) const {
  uint64_t bytes = 0;
  for (const Argument& argument : launch.arguments) bytes += BytesOf(argument, launch, step);
  return bytes;
}

uint64_t Traffic::BytesOf(const Argument& argument, const Launch& launch, const Step& step) const {
  const Buffer& buffer = plan_.buffers[argument.buffer];
  const uint64_t rows = RowCounts{step.token_count, step.output_count}[launch.extent];
  switch (buffer.space) {
    case Space::kStep:
    case Space::kHost:
      break;
    case Space::kWeights: {
      const Weight& weight = plan_.weights[buffer.weight];
      const uint64_t row_bytes = weight.bytes / RoundUp<int64_t>(weight.rows, kPanelRows);
      return IsLookup(launch) ? rows * row_bytes : weight.bytes;
    }
    case Space::kState:
      return buffer.size->per_row * (argument.written ? rows : PositionsInUse(step));
    case Space::kArena: {
      const bool is_private = buffer.first_use == buffer.last_use;
      if (is_private && argument.buffer != plan_.logits) break;
      // Expanded weights are used whole. Other fixed scratch is sized for the worst step, and the
      // plan does not say how little of it this one needs.
      const uint64_t fixed = is_gemm_operand_[argument.buffer] ? buffer.size->fixed : 0;
      return fixed + buffer.size->per_row * rows * (buffer.size->per_context ? step.context : 1);
    }
  }
  return 0;
}

}  // namespace llmc
