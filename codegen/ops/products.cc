#include "codegen/ops/products.h"

#include <algorithm>

#include "codegen/kernel/control.h"
#include "codegen/ops/expression.h"

namespace llmc::simt {
namespace {

Floats SumOfSplits(const Product& product, Int row, Int column) {
  Floats sums(kVectorLanes);
  for (int split = 0; split < product.splits; ++split) {
    const Cells cells{row * product.splits + split, column + product.first_column, kVectorLanes,
                      product.columns};
    const Floats part = cells.Load(product.operand);
    for (int i = 0; i < kVectorLanes; ++i) sums[i] = sums[i] + part[i];
  }
  for (Float& sum : sums) sum = sum * product.input->Scale(row);
  return sums;
}

}  // namespace

Products AddProducts(const std::vector<Matrix>& matrices,
                     InputFormat (*format_for)(const WeightForm&), int columns_per_block,
                     int splits, ProductSteps steps) {
  const BlockShares shares(matrices, columns_per_block);
  const int columns = shares.blocks() * columns_per_block;
  const uint64_t row_bytes = sizeof(float) * splits * columns;
  // It is mostly few rows that are split, and they need no room for more.
  const int operand =
      splits == 1 ? steps.lowering.AddScratch("products", 0, row_bytes)
                  : steps.lowering.AddScratch("split products", row_bytes * steps.range.max, 0);
  Products products;
  for (int index = 0; const Matrix& matrix : matrices) {
    products.push_back({matrix, &steps.input.In(format_for(matrix.form)), operand, splits, columns,
                        shares.FirstBlockOf(index++) * columns_per_block});
  }
  return products;
}

void AddEpilogues(const std::vector<Segment>& segments, const Products& products, StepRange range,
                  Lowering& lowering) {
  const BlockShares shares(segments, kBlockThreads * kVectorLanes);
  lowering.AddKernel(
      {.name = "epilogue", .range = range, .blocks = shares.blocks()}, [&](Rows rows) {
        shares.InOwnPart(Block(), [&](int index, Int block) {
          const Segment& segment = segments[index];
          const Int column = (block * kBlockThreads + Thread()) * kVectorLanes;
          std::vector<Floats> sums;
          for (const Matrix& matrix : segment.matrices) {
            const auto product = std::ranges::find(products, matrix, &Product::matrix);
            sums.push_back(SumOfSplits(*product, rows.first, column));
          }
          Evaluate(segment.epilogue, {rows.first, column, kVectorLanes, WidthOf(segment)}, true,
                   sums);
        });
      });
}

}  // namespace llmc::simt
