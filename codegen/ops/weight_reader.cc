#include "codegen/ops/weight_reader.h"

#include <algorithm>

#include "base/float16.h"

namespace llmc::simt {
namespace {

constexpr uint32_t kEveryByte = 0x01010101;
static_assert(StretchColumns(true) == kRunColumns);

// One quad of a plane of `bits`-bit fields, with each field moved to `to_bit` of its byte.
Int Quad(absl::Span<const Int> words, int bits, int quad, int to_bit) {
  if (bits == 8) return words[quad];
  const int quads_per_word = 8 / bits;
  const Int word = words[quad / quads_per_word];
  const int from_bit = quad % quads_per_word * bits;
  const Int moved = from_bit < to_bit ? word << (to_bit - from_bit) : word >> (from_bit - to_bit);
  return moved & (kEveryByte * ((1U << bits) - 1) << to_bit);
}

// Subtracts from each of four bytes below 128. Their top bits are set first, so that none borrows.
Int SubtractFromBytes(Int quad, int amount) {
  if (amount == 0) return quad;
  return (quad + kEveryByte * (0x80 - amount)) ^ (kEveryByte * 0x80);
}

Int BothHalves(float value) { return FloatToF16(value) * 0x00010001U; }

// The bit at which a quad of codes lies in each byte, if it is left where its plane has it.
int UnalignedBit(const WeightForm& form, int quad) {
  return form.code_bits == 4 ? quad % 2 * 4 : 0;
}

// The exact f16 values of bytes 0 and 2 as (byte >> bit) - zero. From 1024 up, f16 counts in ones,
// so a byte put in its mantissa needs no conversion.
Int EvenBytesToF16(Int quad, int bit, int zero) {
  constexpr float kBase = 1024;
  const float unit = 1.0F / (1 << bit);
  return FmaF16((quad & 0x00FF00FF) | BothHalves(kBase), BothHalves(unit),
                BothHalves(-kBase * unit - zero));
}

}  // namespace

WeightRow::WeightRow(const Matrix& matrix, Int panel, Int row_in_panel, Int quarter)
    : layout_(matrix.form, WeightOrder::kRuns, matrix.rows, matrix.columns),
      stretches_(StretchesOf(matrix)),
      words_(matrix.operand, Access::kWeights),
      panel_start_(Min(panel, PanelsOf(matrix) - 1) * (layout_.panel_bytes() / 4)),
      row_in_panel_(row_in_panel),
      quarter_(quarter) {}

Ints WeightRow::Fetch(Int stretch) const {
  stretch = Known(stretch);
  if (!form().coded()) {
    const Int word = (stretch * kQuarters + quarter_) * fetched_words();
    return words_.Load(RunStart(kCodesLow, 0) + RowStart(kCodesLow, 0, 4) + word, fetched_words());
  }
  static_assert(kBlockScales == 0);
  const Int run = ScaleRun(stretch);
  Ints fetched = {words_[RunStart(kBlockScales, run) + BlockScaleIndex(stretch) / 2]};
  for (const Plane plane : {kScalesLow, kScalesHigh}) {
    const PlaneShape& shape = layout_.block.planes[plane];
    const int count = FetchedFrom(plane);
    const Int start = RunStart(plane, run) + RowStart(plane, run, 4);
    if (count == shape.block_bytes / 4) {
      for (const Int word : words_.Load(start, count)) fetched.push_back(word);
      continue;
    }
    for (int factor = 0; factor < count; ++factor) {
      fetched.push_back(words_[start + GroupField(stretch, factor == 1) / (32 / shape.field_bits)]);
    }
  }
  for (const Plane plane : {kCodesLow, kCodesHigh}) {
    const int count = FetchedFrom(plane);
    if (count == 0) break;
    const Int in_run = RowStart(plane, stretch, 4) + QuarterIn(stretch) * count;
    for (const Int word : words_.Load(RunStart(plane, stretch) + in_run, count))
      fetched.push_back(word);
  }
  return fetched;
}

Piece WeightRow::Unpack(absl::Span<const Int> fetched, Int stretch) const {
  if (!form().coded()) {
    return {Narrow(Encoding::kF32,
                   Widen(form().encoding, {fetched.begin(), fetched.begin() + fetched_words()}))};
  }
  const Floats factors = UnpackFactors(fetched, Known(stretch));
  Ints codes = UnpackCodes(fetched, /*aligned=*/true);
  if (form().group_size < kCodedPieceColumns) {
    // Activations carry no sums of half a piece, so the zero point comes off the codes.
    for (Int& quad : codes) quad = SubtractFromBytes(quad, form().zero_point);
    return {codes, {factors[0], factors[1]}};
  }
  const Float offset = form().zero_point == 0 ? 0 : factors[0] * form().zero_point;
  return {codes, {factors[0], offset + factors[1]}};
}

std::vector<Ints> WeightRow::Octets(absl::Span<const Int> fetched, Int stretch) const {
  if (!form().coded()) return {{fetched.begin(), fetched.begin() + fetched_words()}};
  const Floats factors = UnpackFactors(fetched, Known(stretch));
  const Int offset = form().has_min ? PackF16(factors.back() * -1, factors.back() * -1) : 0;
  const bool is_signed = form().code_bits == 8;
  const Ints codes = UnpackCodes(fetched, /*aligned=*/false);

  std::vector<Ints> octets(kPieceWords / 2);
  for (int i = 0; i < kPieceWords; ++i) {
    const Float scale = factors[4 * i / form().group_size];
    const Int quad = is_signed ? codes[i] ^ (kEveryByte * 0x80) : codes[i];
    for (const Int bytes : {quad, quad >> 8}) {
      const Int pair =
          EvenBytesToF16(bytes, UnalignedBit(form(), i), is_signed ? 0x80 : form().zero_point);
      octets[i / 2].push_back(FmaF16(pair, PackF16(scale, scale), offset));
    }
  }
  return octets;
}

int WeightRow::FetchedFrom(Plane plane) const {
  const int bits = layout_.block.planes[plane].field_bits;
  if (bits == 0) return 0;
  if (plane == kBlockScales) return 1;
  if (plane == kScalesLow || plane == kScalesHigh) {
    return std::min(form().has_min ? 2 : 1, layout_.block.planes[plane].block_bytes / 4);
  }
  return PieceColumns(form().coded()) * bits / 32;
}

int WeightRow::FetchedBefore(Plane plane) const {
  int words = 0;
  for (int earlier = 0; earlier < plane; ++earlier)
    words += FetchedFrom(static_cast<Plane>(earlier));
  return words;
}

WeightRow::Words WeightRow::PartOf(Words fetched, Plane plane) const {
  return fetched.subspan(FetchedBefore(plane), FetchedFrom(plane));
}

Int WeightRow::QuarterIn(Int stretch) const {
  return Min(quarter_, Int(layout_.columns / kCodedPieceColumns - 1) - stretch * kQuarters);
}

Int WeightRow::ScaleRun(Int stretch) const {
  return stretch / CeilDiv(form().block_size, kRunColumns);
}

Int WeightRow::RunStart(Plane plane, Int run) const {
  return panel_start_ + layout_.PlaneStart(plane) / 4 +
         run * (layout_.RunBytes(plane) * kPanelRows / 4);
}

Int WeightRow::RowStart(Plane plane, Int run, int unit_bytes) const {
  const Int full = layout_.RunBytes(plane) / unit_bytes;
  return row_in_panel_ * Min(full, Int(layout_.RowBytes(plane) / unit_bytes) - run * full);
}

Int WeightRow::BlockScaleIndex(Int stretch) const {
  const Int block = form().block_size < kRunColumns ? QuarterIn(stretch) : 0;
  return RowStart(kBlockScales, ScaleRun(stretch), 2) + block * (form().has_min ? 2 : 1);
}

Int WeightRow::GroupField(Int stretch, bool minimum) const {
  const Int piece = stretch % (form().block_size / kRunColumns) * kQuarters + quarter_;
  const Int group = piece * (kCodedPieceColumns / form().group_size);
  return minimum ? group + form().block_size / form().group_size : group;
}

Ints WeightRow::UnpackCodes(Words fetched, bool aligned) const {
  Ints quads(kPieceWords);
  int to_bit = 0;
  for (const Plane plane : {kCodesLow, kCodesHigh}) {
    const int bits = layout_.block.planes[plane].field_bits;
    if (bits == 0) break;
    for (int i = 0; i < kPieceWords; ++i) {
      const int bit = aligned ? to_bit : to_bit + UnalignedBit(form(), i);
      quads[i] = quads[i] | Quad(PartOf(fetched, plane), bits, i, bit);
    }
    to_bit += bits;
  }
  return quads;
}

Floats WeightRow::UnpackFactors(Words fetched, Int stretch) const {
  // A scale without a minimum shares its word with a neighbour.
  const Int shift = form().has_min ? 0 : BlockScaleIndex(stretch) % 2 * 16;
  const Floats block = UnpackF16(PartOf(fetched, kBlockScales)[0] >> shift);
  Floats factors;
  for (int group = 0; group < kCodedPieceColumns / form().group_size; ++group) {
    factors.push_back(block[0] * UnpackGroupFactor(fetched, stretch, /*minimum=*/false, group));
  }
  factors.push_back(
      form().has_min ? block[1] * UnpackGroupFactor(fetched, stretch, /*minimum=*/true) : 0);
  return factors;
}

Float WeightRow::UnpackGroupFactor(Words fetched, Int stretch, bool minimum, int next) const {
  if (form().group_scale_bits == 0) return 1;
  const auto bits_in = [&](Plane plane) {
    const int bits = layout_.block.planes[plane].field_bits;
    const Int field = GroupField(stretch, minimum) % (32 / bits);
    const Int word = minimum ? PartOf(fetched, plane).back() : PartOf(fetched, plane).front();
    return (word >> (field / 4 * bits + (field % 4 + next) * 8)) & ((1 << bits) - 1);
  };
  const Int low = bits_in(kScalesLow);
  if (form().group_scale_bits == 8) return ToFloat(ShiftRightSigned(low << 24, 24));
  return ToFloat(low | (bits_in(kScalesHigh) << 4));
}

}  // namespace llmc::simt
