// The three ways to make the products of many rows. Each adds its launches, and returns a Product
// for each matrix.
#pragma once

#include <vector>

#include "codegen/ops/products.h"

namespace llmc::simt {

// On tensor cores, decoding the weights on the way. They are not f32. The depth is split until
// there are about `wanted_blocks` blocks.
Products AddTiledProducts(const std::vector<Matrix>& matrices, const MatrixUnit& unit,
                          int wanted_blocks, ProductSteps steps);

// With dp4a for coded weights, and in f32 for others.
Products AddScalarProducts(const std::vector<Matrix>& matrices, ProductSteps steps);

// Through GemmCalls. Coded weights are first expanded to f16 scratch.
Products AddLibraryProducts(const std::vector<Matrix>& matrices, ProductSteps steps);
// Has one GemmCall do all of a segment, epilogue included. Returns false, and adds nothing, if it
// cannot.
bool AddLibrarySegment(const Segment& segment, ProductSteps steps);

}  // namespace llmc::simt
