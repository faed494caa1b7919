// The two flash attention kernels. attention.cc chooses among them.
#pragma once

#include "codegen/ops/lowering.h"

namespace llmc::simt {

// What a thread's registers can hold sums for.
inline constexpr int kMaxStreamedQueries = 8;

struct StreamedShape {
  int heads;       // A block's queries are these heads, which share a KV head,
  int tokens = 1;  // of these tokens.
  int splits = 1;  // The blocks that share out those queries' positions.
};

// Reads each key and value straight into the registers of the one team that needs it.
void AddStreamedAttention(const AttentionTask& task, const StreamedShape& shape, StepRange range,
                          Lowering& lowering);

// On tensor cores, for many tokens. A large head may not fit the unit's shared memory.
bool CanTileAttention(const Heads& shape, const MatrixUnit& unit);
void AddTiledAttention(const AttentionTask& task, const MatrixUnit& unit, int splits,
                       StepRange range, Lowering& lowering);

}  // namespace llmc::simt
