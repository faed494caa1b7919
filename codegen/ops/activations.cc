#include "codegen/ops/activations.h"

#include "codegen/kernel/control.h"

namespace llmc::simt {

Activations::Activations(const Prologue& prologue, InputFormat format, StepRange range,
                         Lowering& lowering)
    : EncodedRows(prologue, format),
      values_(lowering.AddScratch("activations", 0, 4 * row_words())) {
  const bool scaled = format.encoding == Encoding::kF16;
  if (scaled || row_factors() > 0) {
    factors_ = lowering.AddScratch("activation scales", 0, 4 * (scaled ? 1 : row_factors()));
  }
  lowering.AddKernel({.name = "prologue", .range = range}, [&](Rows rows) {
    const Float scale = Write(rows.first, true);
    If(scaled && Thread() == 0, [&] { Global<Float>(factors_).Store(rows.first, {scale}); });
  });
}

Ints Activations::LoadVector(Int row, Int vector) const {
  return Global<Int>(values_).Load(row * row_words() + vector * kVectorLanes, kVectorLanes);
}

Float Activations::Scale(Int row) const {
  return format().encoding == Encoding::kF16 ? Global<Float>(factors_)[row] : 1;
}

Floats Activations::LoadFactors(Int row, Int piece) const {
  return Global<Float>(factors_).Load(row * row_factors() + piece * kPieceFactors, kPieceFactors);
}

void Activations::StoreWords(Int row, Int word, const Ints& words) const {
  Global<Int>(values_).Store(row * row_words() + word, words);
}

void Activations::StoreFactors(Int row, Int piece, const Floats& factors) const {
  Global<Float>(factors_).Store(row * row_factors() + piece * kPieceFactors, factors);
}

StagedRow::StagedRow(const Prologue& prologue, InputFormat format)
    : EncodedRows(prologue, format), words_(row_words() / kVectorLanes, kVectorLanes) {
  if (row_factors() > 0) factors_.emplace(row_factors() / kPieceFactors, kPieceFactors);
  scale_ = Write(0, Block() == 0);
}

void StagedRow::StoreWords(Int /*row*/, Int word, const Ints& words) const {
  const Int element = word / kVectorLanes;
  if (words.size() < kVectorLanes) {
    for (int i = 0; i < words.size(); ++i)
      words_.StoreLane(element, word % kVectorLanes + i, words[i]);
    return;
  }
  for (int first = 0; first < words.size(); first += kVectorLanes) {
    words_.Store(element + first / kVectorLanes,
                 absl::MakeSpan(words).subspan(first, kVectorLanes));
  }
}

}  // namespace llmc::simt
