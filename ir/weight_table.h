#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "weights/tensor.h"

namespace llmc::ir {

// The values of a graph's weight nodes, by name.
using WeightTable = absl::flat_hash_map<std::string, Tensor>;

}  // namespace llmc::ir
