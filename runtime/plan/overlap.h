// Which launches of a step may be in flight together, and the proof that this is safe.
//
// A kernel releases the next launch as soon as it starts, so any number of them may overlap. It
// then waits for the launch before it to end, and does not end without that wait, so by induction
// all earlier launches have ended. Only what it touches before the wait can therefore race.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "runtime/plan/placement.h"
#include "runtime/plan/plan.h"

namespace llmc {

// Whether two arguments have a byte in common that one of them writes. Bytes are compared, not
// buffers, because the arena gives different buffers the same bytes.
bool Conflict(const Argument& first, const Argument& second, const MemoryLayout& memory);

// The launches of a step that may start before those ahead of them have ended, in order. If one of
// them would race, the error names both launches and the buffer.
absl::StatusOr<std::vector<int>> OverlappingLaunches(const Plan& plan, const MemoryLayout& memory,
                                                     const StepShape& shape);

// Proves every step within the memory's limits free of such races.
absl::Status CheckOverlap(const Plan& plan, const MemoryLayout& memory);

}  // namespace llmc
