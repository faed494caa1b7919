#include "codegen/ops/encoded_rows.h"

#include <bit>
#include <limits>

#include "base/arithmetic.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/memory.h"
#include "codegen/kernel/team.h"
#include "codegen/ops/prologue.h"

namespace llmc::simt {
namespace {

int OctetWords(Encoding encoding) {
  return encoding == Encoding::kCodes ? 2 : encoding == Encoding::kF32 ? 8 : 4;
}

int PaddedDepth(const Prologue& prologue, InputFormat format) {
  return RoundUp(prologue.width, StretchColumns(format.meets_codes()));
}

int FactorsOf(int depth, InputFormat format) {
  return format.encoding == Encoding::kCodes ? depth / kCodedPieceColumns * kPieceFactors : 0;
}

// The scale that brings a row's largest value near the top of f16's range. It is infinite if any
// value is not finite: the bits of magnitudes are ordered as they are, with NaN above infinity.
Float F16Scale(const PrologueRow& row, int depth) {
  LocalOf<Int> largest(std::bit_cast<int>(1e-20F));
  row.ForEachOctet(depth, false, [&](const Cells&, const Floats& values) {
    Int bits = largest;
    for (const Float value : values) bits = Max(bits, BitsOf(value) & 0x7FFFFFFF);
    largest = bits;
  });
  const Int infinity = std::bit_cast<int>(std::numeric_limits<float>::infinity());
  return Team::WholeBlock().Max(FloatFromBits(Min(largest, infinity))) * 0x1p-15F;
}

Int WovenPlace(Int octet) {
  constexpr int kOctets = kQuarters * kQuarters;
  return octet / kOctets * kOctets + octet % kQuarters * kQuarters + octet / kQuarters % kQuarters;
}

Piece Encode(InputFormat format, Floats octet) {
  if (format.encoding == Encoding::kCodes) return QuantizeQuarter(octet);
  if (format.woven) {
    std::swap(octet[1], octet[2]);
    std::swap(octet[5], octet[6]);
  }
  return {Narrow(format.encoding, octet)};
}

}  // namespace

EncodedRows::EncodedRows(const Prologue& prologue, InputFormat format)
    : prologue_(prologue),
      format_(format),
      depth_(PaddedDepth(prologue, format)),
      row_words_(depth_ / kOctet * OctetWords(format.encoding)) {}

int EncodedRows::row_factors() const { return FactorsOf(depth_, format_); }

Piece EncodedRows::LoadPiece(Int row, Int piece) const {
  Piece loaded{LoadVector(row, piece * 2)};
  for (const Int word : LoadVector(row, piece * 2 + 1)) loaded.words.push_back(word);
  if (format_.encoding == Encoding::kCodes) loaded.factors = LoadFactors(row, piece);
  return loaded;
}

Float EncodedRows::Write(Int row, Bool store) const {
  const PrologueRow source(prologue_, row);
  const Float scale = format_.encoding == Encoding::kF16 ? F16Scale(source, depth_) : 1;
  const Float inverse_scale = scale.Is(1) ? 1 : 1 / scale;
  source.ForEachOctet(depth_, store, [&](const Cells& cells, Floats values) {
    for (Float& value : values) value = value * inverse_scale;
    const Piece part = Encode(format_, values);
    const Int octet = cells.column / kOctet;
    If(cells.column < depth_, [&] {
      StoreWords(row, (format_.woven ? WovenPlace(octet) : octet) * part.words.size(), part.words);
      If(!part.factors.empty() && octet % kQuarters == 0,
         [&] { StoreFactors(row, octet / kQuarters, part.factors); });
    });
  });
  return scale;
}

int EncodedRowBytes(const Prologue& prologue, InputFormat format) {
  const int depth = PaddedDepth(prologue, format);
  return 4 * (depth / kOctet * OctetWords(format.encoding) + FactorsOf(depth, format));
}

}  // namespace llmc::simt
