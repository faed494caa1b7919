// What the fused and the unfused attention kernels have in common.
#pragma once

#include "absl/functional/function_ref.h"
#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/cells.h"
#include "codegen/ops/lowering.h"

namespace llmc::simt {

// Below every real score, yet finite, so that the difference of two maximums is never NaN.
inline constexpr float kLowestScore = -1e30F;

inline int OctetsOf(const Heads& shape) { return shape.head_size / kOctet; }
inline Int KvHeadOf(const Heads& shape, Int head) { return head / (shape.heads / shape.kv_heads); }

// Where an octet of a head lies in the queries, or in attention's output.
inline Int OctetIndex(const Heads& shape, Int row, Int head, Int octet) {
  return (row * shape.heads + head) * shape.head_size + octet * kOctet;
}

inline Float AddDot(const Floats& a, const Floats& b, Float sum) {
  for (size_t i = 0; i < a.size(); ++i) sum = Fma(a[i], b[i], sum);
  return sum;
}

inline void AddScaled(Float weight, const Floats& values, Locals& sums) {
  for (size_t i = 0; i < values.size(); ++i) sums[i] = Fma(weight, values[i], sums[i]);
}

// Adds a kernel in which a team computes each octet of attention's output.
inline void AddOctetKernel(
    KernelSpec spec, const Heads& shape, int output, Lowering& lowering,
    absl::FunctionRef<Floats(const Team& team, Int row, Int head, Int octet)> compute) {
  const Team team(32);
  const int teams = spec.threads / team.size();
  const int octets = shape.heads * OctetsOf(shape);
  spec.blocks = CeilDiv(octets, teams);
  lowering.AddKernel(spec, [&](Rows rows) {
    const Int index = Block() * teams + team.index();
    const Int head = Min(index, octets - 1) / OctetsOf(shape);
    const Int octet = Min(index, octets - 1) % OctetsOf(shape);
    const Floats values = compute(team, rows.first, head, octet);
    If(team.lane() == 0 && index < octets,
       [&] { Global<Float>(output).Store(OctetIndex(shape, rows.first, head, octet), values); });
  });
}

}  // namespace llmc::simt
