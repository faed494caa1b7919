// Bare loops of the multiply-adds that matmuls are made of, to measure the processor's limits with.
#pragma once

#include <cstdint>
#include <string_view>

#include "weights/form.h"

namespace llmc::cpu {

// The type in which the kernels multiply.
enum class Arithmetic : uint8_t { kInt8, kBf16, kF32 };

std::string_view ArithmeticName(Arithmetic arithmetic);

// For weights of `form`, on this instruction set.
Arithmetic ArithmeticOf(const WeightForm& form);

// Works in registers alone for some milliseconds, and returns the multiply-adds that it did.
int64_t MultiplyAtPeak(Arithmetic arithmetic);

}  // namespace llmc::cpu
