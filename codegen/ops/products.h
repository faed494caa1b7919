// Matmul for many rows takes three steps: the prologue, the products, and the epilogues. The
// products pass through scratch, so that any of three multipliers can make them, and the depth can
// be split among blocks.
#pragma once

#include <vector>

#include "codegen/ops/activations.h"
#include "codegen/ops/lowering.h"
#include "codegen/ops/segments.h"

namespace llmc::simt {

// Where a matrix's product with the input lies: in scratch of f32 [row][split][column].
struct Product {
  Matrix matrix;
  const Activations* input;
  int operand;
  int splits;
  int columns;  // Of the scratch, which may hold other products too.
  int first_column;
};

using Products = std::vector<Product>;

// The steps that products are made for, and their input.
struct ProductSteps {
  StepRange range;
  ActivationsByFormat& input;
  Lowering& lowering;
};

// Adds one scratch for the matrices' products, side by side, each in whole blocks of columns. It
// has room for the step's RowBucket.
Products AddProducts(const std::vector<Matrix>& matrices,
                     InputFormat (*format_for)(const WeightForm&), int columns_per_block,
                     int splits, ProductSteps steps);

// Sums the splits of the segments' products, and runs their epilogues.
void AddEpilogues(const std::vector<Segment>& segments, const Products& products, StepRange range,
                  Lowering& lowering);

}  // namespace llmc::simt
