// The unit that matmul kernels move and multiply, alike for weights and activations and for every
// form: a piece is eight words of one row.
#pragma once

#include "codegen/kernel/control.h"
#include "codegen/kernel/values.h"
#include "weights/form.h"

namespace llmc::simt {

inline constexpr int kPieceWords = 8;
inline constexpr int kPieceFactors = 2;
inline constexpr int kCodedPieceColumns = 4 * kPieceWords;

constexpr int PieceColumns(bool coded) { return coded ? kCodedPieceColumns : kPieceWords; }

// A stretch is four pieces side by side, for four neighbouring threads.
inline constexpr int kQuarters = 4;
inline Int OwnQuarter() { return Thread() % kQuarters; }
constexpr int StretchColumns(bool coded) { return kQuarters * PieceColumns(coded); }

// A dense piece is 8 f32 values, and has no factors. A coded one is 32 signed bytes, and:
//
//                          factors[0]                factors[1]
//   activations            scale                     the sum of the scaled bytes
//   weights, groups of 32  scale                     offset: a weight is scale * byte - offset
//   weights, groups of 16  scale of the first half   scale of the second half
struct Piece {
  Ints words;
  Floats factors;
};

// sum + the dot product of a piece of weights of that form with a piece of activations.
Float AddProduct(const WeightForm& form, const Piece& weights, const Piece& activations, Float sum);
// The weights of a piece, column by column.
Floats Decode(const WeightForm& form, const Piece& weights);

// Between floats and the words that hold them in a dense encoding.
Floats Widen(Encoding encoding, const Ints& words);
Ints Narrow(Encoding encoding, const Floats& values);

// Zero if all are finite. Rounding would hide an overflow, so this is added to the scale.
Float NanUnlessFinite(const Floats& values);

// A quarter of a coded piece of activations: two words, and the factors of the whole piece. Four
// consecutive threads give the octets of one piece, and all threads of the block take part.
Piece QuantizeQuarter(const Floats& octet);

}  // namespace llmc::simt
