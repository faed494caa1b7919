#include "codegen/ops/matvec.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/activations.h"
#include "codegen/ops/streamed_products.h"

namespace llmc::simt {
namespace {

// Shared memory that a staged row leaves to the sums and the reductions.
constexpr int kUnstagedBytes = 2048;
// Enough for each multiprocessor of a large GPU to have one or two. Every block reads the whole
// input, so more are not better, least of all with several rows.
constexpr int kOneRowBlocks = 160;
constexpr int kFewRowsBlocks = 120;

std::set<InputFormat> FormatsOf(const MatmulTask& task, const MatvecShape& shape) {
  std::set<InputFormat> formats;
  for (const Matrix& matrix : MatricesOf(task)) formats.insert(shape.FormatFor(matrix.form));
  return formats;
}

bool CanUseFragments(const MatmulTask& task, const Lowering& lowering) {
  const auto is_f32 = [](const Matrix& matrix) { return matrix.form == kF32Form; };
  return lowering.capabilities().has_fragments() && std::ranges::none_of(MatricesOf(task), is_f32);
}

bool CanStage(const MatmulTask& task, bool fragments, const Lowering& lowering) {
  int bytes = kUnstagedBytes;
  for (const InputFormat format : FormatsOf(task, {fragments}))
    bytes += EncodedRowBytes(*task.prologue, format);
  return bytes <= lowering.capabilities().shared_bytes;
}

// First the fewest splits that give that many blocks, and then its neighbours.
std::vector<int> SplitsFor(const MatmulTask& task, int wanted_blocks) {
  const int most = std::min(kPanelTeams, StretchesOf(task.segments[0].matrices[0]));
  MatvecShape shape{.splits = 1};
  while (2 * shape.splits <= most &&
         StreamedProducts::Shares(task, shape).blocks() < wanted_blocks) {
    shape.splits *= 2;
  }
  std::vector<int> splits = {shape.splits};
  if (shape.splits > 1) splits.push_back(shape.splits / 2);
  if (2 * shape.splits <= most) splits.push_back(2 * shape.splits);
  return splits;
}

// A kernel for several forms needs more addresses. With a full ring too, a multiprocessor would
// hold only one of its blocks.
int LookaheadFor(const MatmulTask& task, int words) {
  const std::vector<Matrix> matrices = MatricesOf(task);
  const bool one_form =
      std::ranges::count(matrices, matrices[0].form, &Matrix::form) == matrices.size();
  return one_form ? words : words * 3 / 4;
}

KernelSpec SpecOf(const MatmulTask& task, const MatvecShape& shape, StepRange range) {
  return {.name = absl::StrCat(shape.fragments ? "matvec_mma" : "matvec", shape.rows_per_block),
          .range = range,
          .blocks = StreamedProducts::Shares(task, shape).blocks(),
          .rows_per_block = shape.rows_per_block};
}

// One launch, in which the first weights arrive while the prologue runs.
void AddOneRow(const MatmulTask& task, std::vector<int> forms, Lowering& lowering) {
  const StepRange range{1, 1};
  const MatvecShape shape{
      .fragments = lowering.Choose("one_row_mma", range, std::move(forms)) == 1,
      .rows_per_block = 1,
      .splits = lowering.Choose("one_row_splits", range, SplitsFor(task, kOneRowBlocks)),
      .lookahead = lowering.Choose("one_row_lookahead", range, {LookaheadFor(task, 64), 32, 96})};
  lowering.AddKernel(SpecOf(task, shape, range), [&](Rows rows) {
    StreamedProducts products(task, shape, rows);
    std::map<InputFormat, StagedRow> staged;
    for (const InputFormat format : FormatsOf(task, shape))
      staged.try_emplace(format, *task.prologue, format);
    Barrier();
    products.Run([&](InputFormat format) -> const EncodedRows& { return staged.at(format); });
  });
}

// For several rows, a prologue in every block would read more bytes than the weights have.
void AddFewRows(const MatmulTask& task, StepRange range, Lowering& lowering) {
  const bool fragments =
      CanUseFragments(task, lowering) && lowering.Choose("few_rows_mma", range, {1, 0}) == 1;
  const MatvecShape shape{
      .fragments = fragments,
      .rows_per_block = fragments ? kMaxMatvecRows : 8,
      .splits = lowering.Choose("few_rows_splits", range, SplitsFor(task, kFewRowsBlocks)),
      .lookahead = LookaheadFor(task, 32)};
  ActivationsByFormat input(*task.prologue, range, lowering);
  for (const InputFormat format : FormatsOf(task, shape)) input.In(format);
  lowering.AddKernel(SpecOf(task, shape, range), [&](Rows rows) {
    StreamedProducts(task, shape, rows).Run([&](InputFormat format) -> const EncodedRows& {
      return input.In(format);
    });
  });
}

}  // namespace

void AddMatvecs(const MatmulTask& task, Lowering& lowering) {
  std::vector<int> forms;
  if (CanStage(task, /*fragments=*/false, lowering)) forms.push_back(0);
  if (CanUseFragments(task, lowering) && CanStage(task, /*fragments=*/true, lowering))
    forms.push_back(1);
  if (!forms.empty()) AddOneRow(task, forms, lowering);
  AddFewRows(task, {forms.empty() ? 1 : 2, kMaxMatvecRows}, lowering);
}

}  // namespace llmc::simt
