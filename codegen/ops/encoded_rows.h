// A matmul's input, in the form in which a kernel multiplies it.
#pragma once

#include <compare>

#include "codegen/kernel/values.h"
#include "codegen/ops/piece.h"
#include "runtime/plan/task.h"

namespace llmc::simt {

// Rows are padded with zeros to whole stretches.
//
// Woven rows are f16 in the order that is cheapest to decode weights to. In a stretch, octet i of
// piece q comes at 4i + q, so that four threads' octets lie side by side. In an octet, the columns
// go 0 2 1 3 4 6 5 7.
struct InputFormat {
  Encoding encoding;  // kCodes stands for int8 pieces.
  bool woven = false;

  // For dp4a or scalar products. Dense weights never meet int8.
  static InputFormat OfPieces(const WeightForm& form) {
    return {form.coded() ? Encoding::kCodes : Encoding::kF32};
  }
  // For tensor cores and libraries.
  static InputFormat OfFloats(const WeightForm& form) {
    return form.coded() ? InputFormat{Encoding::kF16, true} : InputFormat{form.encoding};
  }

  bool meets_codes() const { return woven || encoding == Encoding::kCodes; }
  auto operator<=>(const InputFormat&) const = default;
};

class EncodedRows {
 public:
  virtual ~EncodedRows() = default;

  InputFormat format() const { return format_; }
  int depth() const { return depth_; }
  int row_words() const { return row_words_; }
  // The piece factors of an int8 row.
  int row_factors() const;

  // Of int8 or f32 rows.
  Piece LoadPiece(Int row, Int piece) const;
  // Four words, by their place in the row.
  virtual Ints LoadVector(Int row, Int vector) const = 0;
  // What a row was divided by. Only f16 needs it: real activations exceed its range.
  virtual Float Scale(Int row) const = 0;

 protected:
  EncodedRows(const Prologue& prologue, InputFormat format);

  // Has the whole block run the prologue for a row, whose own stores happen where `store` holds.
  // Returns the row's scale.
  Float Write(Int row, Bool store) const;

 private:
  virtual Floats LoadFactors(Int row, Int piece) const = 0;
  // Stores 2, 4 or 8 words, at a multiple of their count.
  virtual void StoreWords(Int row, Int word, const Ints& words) const = 0;
  virtual void StoreFactors(Int row, Int piece, const Floats& factors) const = 0;

  const Prologue& prologue_;
  InputFormat format_;
  int depth_;
  int row_words_;
};

// The bytes of one row, with its factors.
int EncodedRowBytes(const Prologue& prologue, InputFormat format);

}  // namespace llmc::simt
