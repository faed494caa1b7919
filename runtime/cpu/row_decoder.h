#pragma once

#include <cstdint>

#include "runtime/plan/task.h"

namespace llmc::cpu {

// Writes the values of one row of a matrix of any form in WeightOrder::kLanes. Unlike UnpackRow, it
// allocates nothing.
void DecodePackedRow(const Matrix& matrix, const uint8_t* packed, int row, float* out);

}  // namespace llmc::cpu
