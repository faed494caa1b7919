#include "codegen/ops/activations.h"

#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/prologue.h"
#include "weights/layout.h"

namespace llmc::simt {
namespace {

int ColumnsPerWord(Encoding encoding) {
  return encoding == Encoding::kCodes ? 4 : encoding == Encoding::kF32 ? 1 : 2;
}

// The scale that brings a row's largest value near the top of f16's range.
Float F16Scale(const PrologueRow& row, int depth) {
  Local largest(1e-20F);
  Local overflow(0.0F);
  row.ForEachOctet(0, depth, false, [&](const Cells&, const Floats& values) {
    for (const Float value : values) largest = Max(largest, Abs(value));
    overflow = overflow + NanUnlessFinite(values);
  });
  return Team::WholeBlock().Max(largest) * 0x1p-15F + Team::WholeBlock().Sum(overflow);
}

}  // namespace

int PaddedDepth(const Prologue& prologue) { return RoundUp(prologue.width, kDenseBlockSize); }

Activations::Activations(const Prologue& prologue, Encoding encoding, StepRange range,
                         Lowering& lowering)
    : encoding_(encoding),
      depth_(PaddedDepth(prologue)),
      row_words_(depth_ / ColumnsPerWord(encoding)),
      values_(lowering.AddScratch("activations", 0, 4 * row_words_)) {
  if (encoding == Encoding::kCodes || encoding == Encoding::kF16) {
    const int factors = encoding == Encoding::kF16 ? 1 : row_words_ / kPieceWords * kPieceFactors;
    factors_ = lowering.AddScratch("activation scales", 0, 4 * factors);
  }
  lowering.AddKernel({.name = "prologue", .range = range},
                     [&](Rows rows) { Write(prologue, rows.first); });
}

void Activations::Write(const Prologue& prologue, Int row) const {
  const PrologueRow source(prologue, row);
  Float inverse_scale = 1;
  if (encoding_ == Encoding::kF16) {
    const Float scale = F16Scale(source, depth_);
    If(Thread() == 0, [&] { Global<Float>(factors_).Store(row, {scale}); });
    inverse_scale = 1 / scale;
  }
  source.ForEachOctet(0, depth_, true, [&](const Cells& cells, Floats values) {
    for (Float& value : values) value = value * inverse_scale;
    const Piece part =
        encoding_ == Encoding::kCodes ? QuantizeQuarter(values) : Piece{Narrow(encoding_, values)};
    If(cells.column < depth_, [&] {
      const Int word = row * row_words_ + cells.column / ColumnsPerWord(encoding_);
      Global<Int>(values_).Store(word, part.words);
      If(!part.factors.empty() && word % kPieceWords == 0,
         [&] { Global<Float>(factors_).Store(word / kPieceWords * kPieceFactors, part.factors); });
    });
  });
}

Piece Activations::Load(Int row, Int piece) const {
  const Int index = row * (row_words_ / kPieceWords) + piece;
  Piece loaded{Global<Int>(values_).Load(index * kPieceWords, kPieceWords)};
  if (encoding_ == Encoding::kCodes) {
    loaded.factors = Global<Float>(factors_).Load(index * kPieceFactors, kPieceFactors);
  }
  return loaded;
}

Float Activations::Scale(Int row) const {
  return encoding_ == Encoding::kF16 ? Global<Float>(factors_)[row] : 1;
}

}  // namespace llmc::simt
