#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

constexpr uint32_t kEveryByte = 0x01010101;

WeightLayout RowsLayout(const Matrix& matrix) {
  return {matrix.form, WeightOrder::kRows, matrix.rows, matrix.columns};
}

// One quad of a plane of `bits`-bit fields, with each field moved to `to_bit` of its byte.
Int Quad(const Ints& words, int bits, int quad, int to_bit) {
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

Piece WeightRow::Load(Int piece) const {
  const WeightForm& form = layout_.form;
  if (!form.coded()) {
    return {Narrow(Encoding::kF32, Widen(form.encoding, LoadPieceWords(kCodesLow, piece)))};
  }
  const int pieces_per_block = form.block_size / kCodedPieceColumns;
  const Int block = piece / pieces_per_block;
  const Int group = piece % pieces_per_block * (kCodedPieceColumns / form.group_size);
  const Floats block_factors = LoadBlockFactors(block);
  const Float scale = block_factors[0] * LoadGroupFactor(block, group, 0);

  Ints codes = LoadCodes(piece);
  if (form.group_size < kCodedPieceColumns) {
    // Activations carry no sums of half a piece, so the zero point comes off the codes.
    for (Int& quad : codes) quad = SubtractFromBytes(quad, form.zero_point);
    return {codes, {scale, block_factors[0] * LoadGroupFactor(block, group, 1)}};
  }
  Float offset = form.zero_point == 0 ? 0 : scale * form.zero_point;
  if (form.has_min) {
    const int groups = form.block_size / form.group_size;
    offset = offset + block_factors[1] * LoadGroupFactor(block, group + groups, 0);
  }
  return {codes, {scale, offset}};
}

Int WeightRow::WordIndex(Plane plane, Int word) const {
  const int64_t row_words = layout_.blocks * layout_.block.planes[plane].block_bytes / 4;
  return panel_start_ + row_in_panel_ * row_words + layout_.Offset(plane, 0, 0) / 4 + word;
}

Ints WeightRow::LoadPieceWords(Plane plane, Int piece) const {
  const int count =
      PieceColumns(layout_.form.coded()) * layout_.block.planes[plane].field_bits / 32;
  return words_.Load(WordIndex(plane, piece * count), count);
}

Ints WeightRow::LoadCodes(Int piece) const {
  Ints quads(kPieceWords);
  int to_bit = 0;
  for (const Plane plane : {kCodesLow, kCodesHigh}) {
    const int bits = layout_.block.planes[plane].field_bits;
    if (bits == 0) break;
    const Ints words = LoadPieceWords(plane, piece);
    for (int i = 0; i < kPieceWords; ++i) quads[i] = quads[i] | Quad(words, bits, i, to_bit);
    to_bit += bits;
  }
  return quads;
}

Floats WeightRow::LoadBlockFactors(Int block) const {
  if (layout_.form.has_min) return UnpackF16(words_[WordIndex(kBlockScales, block)]);
  // Lone scales go two to a word, which may straddle two rows. Theirs is a panel's first plane.
  const Int half = row_in_panel_ * layout_.blocks + block;
  return {UnpackF16(words_[panel_start_ + half / 2] >> (half % 2 * 16))[0]};
}

Int WeightRow::LoadGroupBits(Plane plane, Int block, Int first, int next) const {
  const PlaneShape& shape = layout_.block.planes[plane];
  const int fields_per_word = 32 / shape.field_bits;
  const Int word =
      words_[WordIndex(plane, block * (shape.block_bytes / 4) + first / fields_per_word)];
  const Int field = first % fields_per_word;
  return (word >> (field / 4 * shape.field_bits + field % 4 * 8 + next * 8)) &
         ((1 << shape.field_bits) - 1);
}

Float WeightRow::LoadGroupFactor(Int block, Int first, int next) const {
  if (layout_.form.group_scale_bits == 0) return 1;
  const Int low = LoadGroupBits(kScalesLow, block, first, next);
  if (layout_.form.group_scale_bits == 8) return ToFloat(ShiftRightSigned(low << 24, 24));
  return ToFloat(low | (LoadGroupBits(kScalesHigh, block, first, next) << 4));
}

}  // namespace llmc::simt
