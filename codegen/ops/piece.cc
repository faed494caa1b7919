#include "codegen/ops/piece.h"

#include "codegen/kernel/team.h"

namespace llmc::simt {
namespace {

bool HasOffset(const WeightForm& form) {
  return form.group_size == kCodedPieceColumns && (form.has_min || form.zero_point != 0);
}

Float DotOfBytes(const Piece& a, const Piece& b, int first_word, int end_word) {
  Int sum = 0;
  for (int i = first_word; i < end_word; ++i) sum = Dot4(a.words[i], b.words[i], sum);
  return ToFloat(sum);
}

}  // namespace

Float AddProduct(const WeightForm& form, const Piece& weights, const Piece& activations,
                 Float sum) {
  if (!form.coded()) {
    for (int i = 0; i < kPieceWords; ++i) {
      sum = Fma(FloatFromBits(weights.words[i]), FloatFromBits(activations.words[i]), sum);
    }
    return sum;
  }
  if (HasOffset(form)) sum = sum - weights.factors[1] * activations.factors[1];
  const int group_words = form.group_size / 4;
  Float product = 0;
  for (int first = 0; first < kPieceWords; first += group_words) {
    product = Fma(DotOfBytes(weights, activations, first, first + group_words),
                  weights.factors[first / group_words], product);
  }
  return Fma(product, activations.factors[0], sum);
}

Floats Decode(const WeightForm& form, const Piece& weights) {
  if (!form.coded()) return Widen(Encoding::kF32, weights.words);
  const Float offset = HasOffset(form) ? weights.factors[1] : 0;
  Floats values(kCodedPieceColumns);
  for (int i = 0; i < kCodedPieceColumns; ++i) {
    const Int code = ShiftRightSigned(weights.words[i / 4] << (24 - i % 4 * 8), 24);
    values[i] = ToFloat(code) * weights.factors[i / form.group_size] - offset;
  }
  return values;
}

Floats Widen(Encoding encoding, const Ints& words) {
  Floats values;
  for (const Int word : words) {
    const Floats held = encoding == Encoding::kF32   ? Floats{FloatFromBits(word)}
                        : encoding == Encoding::kF16 ? UnpackF16(word)
                                                     : UnpackBf16(word);
    values.insert(values.end(), held.begin(), held.end());
  }
  return values;
}

Ints Narrow(Encoding encoding, const Floats& values) {
  Ints words;
  if (encoding == Encoding::kF32) {
    for (const Float value : values) words.push_back(BitsOf(value));
    return words;
  }
  const auto pack = encoding == Encoding::kF16 ? PackF16 : PackBf16;
  for (size_t i = 0; i < values.size(); i += 2) words.push_back(pack(values[i], values[i + 1]));
  return words;
}

// Not through Fma, which Vulkan lets a driver fold.
Float NanUnlessFinite(const Floats& values) {
  Float probe = 0;
  for (const Float value : values) probe = probe + value * 0;
  return probe;
}

Piece QuantizeQuarter(const Floats& octet) {
  constexpr float kLargestCode = 127;
  const Team team(kQuarters);
  Float largest = 1e-30F;  // A piece of zeros divides by this.
  for (const Float value : octet) largest = Max(largest, Abs(value));
  largest = team.Max(largest);

  const Float inverse_scale = kLargestCode / largest;
  Ints words(2);
  for (int i = 0; i < octet.size(); ++i) {
    const Int code = RoundToInt(octet[i] * inverse_scale) & 0xFF;
    words[i / 4] = words[i / 4] | (code << (i % 4 * 8));
  }
  Int sum = 0;
  for (const Int word : words) sum = Dot4(word, 0x01010101, sum);
  const Float total = team.Sum(ToFloat(sum) + NanUnlessFinite(octet));
  const Float scale = largest * (1 / kLargestCode) + NanUnlessFinite({total});
  return {words, {scale, scale * total}};
}

}  // namespace llmc::simt
