#include "codegen/ops/streamed_products.h"

#include <algorithm>
#include <map>

#include "absl/log/check.h"
#include "codegen/kernel/control.h"
#include "codegen/ops/expression.h"

namespace llmc::simt {
namespace {

constexpr int kPair = 2;
// Each slot of a ring has code of its own.
constexpr int kMaxSlots = 4;

int MostMatrices(const MatmulTask& task) {
  size_t most = 0;
  for (const Segment& segment : task.segments) most = std::max(most, segment.matrices.size());
  return static_cast<int>(most);
}

}  // namespace

StreamedProducts::StreamedProducts(const MatmulTask& task, const MatvecShape& shape, Rows rows)
    : task_(task),
      shape_(shape),
      rows_(rows),
      matrices_(MostMatrices(task)),
      sums_((shape.fragments ? MakeFragmentSums : MakeScalarSums)(rows, shape.rows_per_block,
                                                                  2 * matrices_)) {
  CHECK_LE(matrices_, rings_.size());
  ForEachStream([&](const Stream& stream) { Request(stream, 0, stream.slots, OwnSplit()); });
}

void StreamedProducts::Run(Input input) {
  ForEachStream([&](const Stream& stream) { Accumulate(stream, input(stream.format)); });

  const Shared<Float> partials(shape_.splits * shape_.rows_per_block * matrices_ * pairs(), kPair);
  sums_->Finish([&](Int row, int line, Float sum) {
    const Int pair =
        OwnPanel() * kHalfPanel + OwnPanelRow() / kPair + line % 2 * (kHalfPanel / kPair);
    partials.StoreLane(PartialAt(OwnSplit(), row, line / 2, pair), OwnPanelRow() % kPair, sum);
  });
  Barrier();
  RunEpilogues(partials, input);
}

void StreamedProducts::ForEachStream(absl::FunctionRef<void(const Stream&)> body) {
  const auto same_forms = [&](int a, int b) {
    return std::ranges::equal(task_.segments[a].matrices, task_.segments[b].matrices, {},
                              &Matrix::form, &Matrix::form);
  };
  Shares(task_, shape_)
      .InOwnGroup(Block(), same_forms, [&](const BlockShares& segments, Int block) {
        std::map<InputFormat, int> stretches_by_format;
        int words = 0;
        for (const Matrix& matrix : task_.segments[segments.first_part()].matrices) {
          stretches_by_format[shape_.FormatFor(matrix.form)] = StretchesOf(matrix);
          words += 2 * WeightRow(matrix, 0, 0, 0).fetched_words();
        }
        for (auto ring = rings_.begin(); const auto& [format, stretches] : stretches_by_format) {
          const int slots = std::clamp(shape_.lookahead / words, 1,
                                       std::min(kMaxSlots, CeilDiv(stretches, shape_.splits)));
          if (ring->size() < slots) ring->resize(slots);
          body({segments, block, format, stretches, *ring++, slots});
        }
      });
}

std::vector<Line> StreamedProducts::LinesOf(int segment, InputFormat format,
                                            Int block_in_segment) const {
  const std::vector<Matrix>& matrices = task_.segments[segment].matrices;
  const Int panel = block_in_segment * shape_.panels_per_block() + OwnPanel();
  std::vector<Line> lines;
  for (int index = 0; index < 2 * matrices.size(); ++index) {
    const Matrix& matrix = matrices[index / 2];
    if (shape_.FormatFor(matrix.form) != format) continue;
    lines.push_back(
        {WeightRow(matrix, panel, OwnPanelRow() + index % 2 * kHalfPanel, OwnQuarter()), index});
  }
  return lines;
}

// A stretch past the end is never used, and loading the last one again takes no branch.
void StreamedProducts::Request(const Stream& stream, int first_slot, int slots, Int stretch) const {
  stream.segments.InOwnPart(stream.block, [&](int segment, Int block) {
    for (int i = 0; i < slots; ++i) {
      const Int clamped = Min(stretch + i * shape_.splits, stream.stretches - 1);
      Ints words;
      for (const Line& line : LinesOf(segment, stream.format, block)) {
        for (const Int word : line.weights.Fetch(clamped)) words.push_back(word);
      }
      stream.ring[first_slot + i].Hold(words);
    }
  });
}

void StreamedProducts::Accumulate(const Stream& stream, const EncodedRows& input) const {
  const int round = stream.slots * shape_.splits;
  std::vector<Line> lines = LinesOf(stream.segments.first_part(), stream.format, 0);
  For(0, stream.stretches, round, [&](Int first) {
    for (int slot = 0; slot < stream.slots; ++slot) {
      const Int stretch = first + OwnSplit() + slot * shape_.splits;
      If(stretch < stream.stretches, [&] {
        const Ints held = stream.ring[slot].Take();
        for (auto next = held.begin(); Line& line : lines) {
          line.fetched.assign(next, next + line.weights.fetched_words());
          next += line.weights.fetched_words();
        }
        sums_->Add(lines, stretch, input);
      });
      If(stretch + round < stream.stretches,
         [&] { Request(stream, slot, 1, (stretch + round).Within(0, stream.stretches - 1)); });
    }
  });
}

void StreamedProducts::RunEpilogues(const Shared<Float>& partials, Input input) const {
  const Int rows = Min(rows_.count - rows_.first, shape_.rows_per_block);
  For(Thread(), rows * pairs(), kBlockThreads, [&](Int item) {
    item = item.Within(0, shape_.rows_per_block * pairs() - 1);
    const Int row_in_block = item / pairs();
    const Int pair = item % pairs();
    std::vector<Floats> sums(matrices_, Floats(kPair));
    for (int matrix = 0; matrix < matrices_; ++matrix) {
      for (int split = 0; split < shape_.splits; ++split) {
        const Floats partial = partials.Load(PartialAt(split, row_in_block, matrix, pair));
        sums[matrix] = {sums[matrix][0] + partial[0], sums[matrix][1] + partial[1]};
      }
    }
    Shares(task_, shape_).InOwnPart(Block(), [&](int index, Int block) {
      const Segment& segment = task_.segments[index];
      const Cells cells{rows_.first + row_in_block, (block * pairs() + pair) * kPair, kPair,
                        WidthOf(segment)};
      std::vector<Floats> products;
      for (const Matrix& matrix : segment.matrices) {
        const Float scale = input(shape_.FormatFor(matrix.form)).Scale(cells.row);
        const Floats& sum = sums[products.size()];
        products.push_back({sum[0] * scale, sum[1] * scale});
      }
      Evaluate(segment.epilogue, cells, true, products);
    });
  });
}

Int StreamedProducts::PartialAt(Int split, Int row, int matrix, Int pair) const {
  return ((split * shape_.rows_per_block + row) * matrices_ + matrix) * pairs() + pair;
}

}  // namespace llmc::simt
