// Chooses a MatmulTask's kernels for each range of rows.

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "codegen/ops/matvec.h"
#include "codegen/ops/multipliers.h"

namespace llmc::simt {
namespace {

// Each of these ends a range of tiled steps. The more rows, the less the depth is split.
constexpr int kTiledRanges[] = {128, kMaxStepTokens};
// A matrix with more rows is a vocabulary. Its expansion would dwarf the rest of the arena, for
// steps that ask for many rows of logits, which are rare.
constexpr int kMaxExpandedRows = 1 << 16;

std::string NameOf(const MatmulTask& task) {
  const auto append = [](std::string* name, const Matrix& matrix) {
    absl::StrAppend(name, matrix.rows, " ", FormName(matrix.form));
  };
  return absl::StrCat("matmul ", task.prologue->width, " by ",
                      absl::StrJoin(MatricesOf(task), ", ", append));
}

// How a range of steps multiplies. Scalars take the matrices that nothing else does.
struct Method {
  bool library = false;  // For dense matrices.
  bool expands = false;  // The library takes coded ones too.
  std::optional<MatrixUnit> unit;
  int wanted_blocks = 0;
};

void AddManyRows(const MatmulTask& task, const Method& method, ProductSteps steps) {
  std::vector<Segment> segments;
  std::vector<Matrix> library;
  std::vector<Matrix> tiled;
  std::vector<Matrix> scalar;
  for (const Segment& segment : task.segments) {
    if (method.library && AddLibrarySegment(segment, steps)) continue;
    segments.push_back(segment);
    for (const Matrix& matrix : segment.matrices) {
      if (matrix.form.coded() ? method.expands : method.library) {
        library.push_back(matrix);
      } else {
        (method.unit && matrix.form != kF32Form ? tiled : scalar).push_back(matrix);
      }
    }
  }
  Products products = AddLibraryProducts(library, steps);
  const auto append = [&](const Products& more) {
    std::ranges::copy(more, std::back_inserter(products));
  };
  if (!tiled.empty()) append(AddTiledProducts(tiled, *method.unit, method.wanted_blocks, steps));
  if (!scalar.empty()) append(AddScalarProducts(scalar, steps));
  if (!segments.empty()) AddEpilogues(segments, products, steps.range, steps.lowering);
}

// The most rows that take tiles. Expanding weights costs the same for any number of rows, so the
// library wins only where many share it.
int MaxTiledRows(const MatmulTask& task, const MatrixPath& path, StepRange range,
                 Lowering& lowering) {
  const std::vector<Matrix> matrices = MatricesOf(task);
  if (!path.unit) return 0;
  if (!lowering.capabilities().has_gemm) {
    if (std::ranges::count(matrices, kF32Form, &Matrix::form) == matrices.size()) return 0;
    return ChooseMatrices(*path.unit, range, lowering) ? kMaxStepTokens : 0;
  }
  std::vector<int> limits = {0};
  for (const Matrix& matrix : matrices) {
    if (!matrix.form.coded()) continue;
    if (matrix.rows > kMaxExpandedRows) return kMaxStepTokens;
    limits = {256, 64, 128, 384, kMaxStepTokens};
  }
  return lowering.Choose("max_tiled_rows", range, limits);
}

void AddPath(const MatmulTask& task, const MatrixPath& path, Lowering& lowering) {
  const StepRange all{kMaxMatvecRows + 1, kMaxStepTokens, path.condition};
  ActivationsByFormat input(*task.prologue, all, lowering);
  const bool library = lowering.capabilities().has_gemm;
  const int max_tiled = MaxTiledRows(task, path, all, lowering);
  int min = all.min;
  for (const int end : kTiledRanges) {
    if (min > max_tiled) break;
    const StepRange range{min, std::min(end, max_tiled), path.condition};
    const int blocks =
        lowering.Choose(absl::StrCat("blocks_to_", end, "_rows"), range, {256, 128, 512});
    AddManyRows(task, {.library = library, .unit = path.unit, .wanted_blocks = blocks},
                {range, input, lowering});
    min = range.max + 1;
  }
  if (min > all.max) return;
  AddManyRows(task, {.library = library, .expands = library},
              {{min, all.max, path.condition}, input, lowering});
}

}  // namespace

void Lower(const MatmulTask& task, Lowering& lowering) {
  lowering.NameTask(NameOf(task));
  AddMatvecs(task, lowering);
  for (const MatrixPath& path : lowering.capabilities().matrix_paths) AddPath(task, path, lowering);
}

}  // namespace llmc::simt
