#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

constexpr uint32_t kEveryByte = 0x01010101;

WeightLayout RowsLayout(const Matrix& matrix) {
  return {matrix.form, WeightOrder::kRows, matrix.rows, matrix.columns};
}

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

}  // namespace

WeightRow::WeightRow(const Matrix& matrix, Int row)
    : layout_(RowsLayout(matrix)), words_(matrix.operand, Access::kWeights) {
  row = Min(row, matrix.rows - 1);
  panel_start_ = row / kPanelRows * (layout_.panel_bytes() / 4);
  row_in_panel_ = row % kPanelRows;
}

int WeightRow::Pieces(const Matrix& matrix) {
  const WeightLayout layout = RowsLayout(matrix);
  return static_cast<int>(layout.blocks * layout.block.size / PieceColumns(matrix.form.coded()));
}

Ints WeightRow::Fetch(Int piece) const {
  Ints fetched;
  if (layout_.form.coded()) {
    static_assert(kBlockScales == 0);
    fetched.push_back(words_[panel_start_ + BlockScaleIndex(piece) / 2]);
  }
  for (const Plane plane : {kScalesLow, kScalesHigh}) {
    const PlaneShape& shape = layout_.block.planes[plane];
    for (int factor = 0; factor < FetchedFrom(plane); ++factor) {
      const Int word = GroupField(piece, factor == 1) / (32 / shape.field_bits);
      fetched.push_back(words_[WordIndex(plane, BlockOf(piece) * (shape.block_bytes / 4) + word)]);
    }
  }
  for (const Plane plane : {kCodesLow, kCodesHigh}) {
    const int count = FetchedFrom(plane);
    const Ints codes = words_.Load(WordIndex(plane, piece * count), count);
    fetched.insert(fetched.end(), codes.begin(), codes.end());
  }
  return fetched;
}

Piece WeightRow::Unpack(absl::Span<const Int> fetched, Int piece) const {
  const WeightForm& form = layout_.form;
  if (!form.coded()) {
    return {Narrow(Encoding::kF32, Widen(form.encoding, {fetched.begin(), fetched.end()}))};
  }
  // A scale without a minimum shares its word with a neighbour.
  const Int shift = form.has_min ? 0 : BlockScaleIndex(piece) % 2 * 16;
  const Floats block_factors = UnpackF16(PartOf(fetched, kBlockScales)[0] >> shift);
  const Float scale = block_factors[0] * UnpackGroupFactor(fetched, piece, /*minimum=*/false);

  Ints codes = UnpackCodes(fetched);
  if (form.group_size < kCodedPieceColumns) {
    // Activations carry no sums of half a piece, so the zero point comes off the codes.
    for (Int& quad : codes) quad = SubtractFromBytes(quad, form.zero_point);
    const Float second = UnpackGroupFactor(fetched, piece, /*minimum=*/false, /*next=*/1);
    return {codes, {scale, block_factors[0] * second}};
  }
  Float offset = form.zero_point == 0 ? 0 : scale * form.zero_point;
  if (form.has_min) {
    offset = offset + block_factors[1] * UnpackGroupFactor(fetched, piece, /*minimum=*/true);
  }
  return {codes, {scale, offset}};
}

int WeightRow::FetchedFrom(Plane plane) const {
  const int bits = layout_.block.planes[plane].field_bits;
  if (bits == 0) return 0;
  if (plane == kBlockScales) return 1;
  if (plane == kScalesLow || plane == kScalesHigh) return layout_.form.has_min ? 2 : 1;
  return PieceColumns(layout_.form.coded()) * bits / 32;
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

Int WeightRow::WordIndex(Plane plane, Int word) const {
  const int64_t row_words = layout_.blocks * layout_.block.planes[plane].block_bytes / 4;
  return panel_start_ + row_in_panel_ * row_words + layout_.Offset(plane, 0, 0) / 4 + word;
}

Int WeightRow::BlockOf(Int piece) const {
  return piece / (layout_.form.block_size / kCodedPieceColumns);
}

Int WeightRow::BlockScaleIndex(Int piece) const {
  return (row_in_panel_ * layout_.blocks + BlockOf(piece)) * (layout_.form.has_min ? 2 : 1);
}

Int WeightRow::GroupField(Int piece, bool minimum) const {
  const WeightForm& form = layout_.form;
  const Int group =
      piece % (form.block_size / kCodedPieceColumns) * (kCodedPieceColumns / form.group_size);
  return minimum ? group + form.block_size / form.group_size : group;
}

Ints WeightRow::UnpackCodes(Words fetched) const {
  Ints quads(kPieceWords);
  int to_bit = 0;
  for (const Plane plane : {kCodesLow, kCodesHigh}) {
    const int bits = layout_.block.planes[plane].field_bits;
    if (bits == 0) break;
    for (int i = 0; i < kPieceWords; ++i) {
      quads[i] = quads[i] | Quad(PartOf(fetched, plane), bits, i, to_bit);
    }
    to_bit += bits;
  }
  return quads;
}

Float WeightRow::UnpackGroupFactor(Words fetched, Int piece, bool minimum, int next) const {
  if (layout_.form.group_scale_bits == 0) return 1;
  const auto bits_in = [&](Plane plane) {
    const int bits = layout_.block.planes[plane].field_bits;
    const Int field = GroupField(piece, minimum) % (32 / bits);
    const Int word = PartOf(fetched, plane)[minimum ? 1 : 0];
    return (word >> (field / 4 * bits + (field % 4 + next) * 8)) & ((1 << bits) - 1);
  };
  const Int low = bits_in(kScalesLow);
  if (layout_.form.group_scale_bits == 8) return ToFloat(ShiftRightSigned(low << 24, 24));
  return ToFloat(low | (bits_in(kScalesHigh) << 4));
}

}  // namespace llmc::simt
