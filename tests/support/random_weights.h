#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weights/tensor.h"

namespace llmc {

// The names of the forms of every supported file format.
std::vector<std::string> AllFormNames();

// A tensor whose fields all vary over their whole range, with values of roughly the given spread.
Tensor RandomTensor(const WeightForm& form, int64_t rows, int64_t columns, float spread,
                    uint32_t seed);

}  // namespace llmc
