#include "codegen/ops/panel_sums.h"

#include <algorithm>

#include "codegen/kernel/control.h"
#include "codegen/kernel/fragments.h"

namespace llmc::simt {
namespace {

class ScalarSums final : public PanelSums {
 public:
  ScalarSums(Rows rows, int rows_per_block, int lines)
      : rows_(rows), group_(std::min(rows_per_block, kQuarters)), sums_(rows_per_block) {
    for (Locals& row : sums_) row.resize(lines);
  }

  void Add(const std::vector<Line>& lines, Int stretch, const EncodedRows& input) override {
    std::vector<Piece> weights;
    weights.reserve(lines.size());
    for (const Line& line : lines) weights.push_back(line.weights.Unpack(line.fetched, stretch));
    for (int first = 0; first < sums_.size(); first += group_) {
      If(first == 0 ? Bool(true) : rows_.first + first < rows_.count, [&] {
        for (int row = first; row < first + group_; ++row) {
          const Piece activations =
              input.LoadPiece(rows_.Clamp(rows_.first + row), stretch * kQuarters + OwnQuarter());
          for (size_t i = 0; i < lines.size(); ++i) {
            Local& sum = sums_[row][lines[i].index];
            sum = AddProduct(lines[i].weights.form(), weights[i], activations, sum);
          }
        }
      });
    }
  }

  void Finish(Sink sink) const override {
    for (int first = 0; first < sums_.size(); first += group_) {
      std::vector<Floats> partials(group_);
      for (int i = 0; i < group_; ++i) partials[i] = Read(sums_[first + i]);
      const Floats sums = Team(kQuarters).SumAndScatter(partials);
      If(OwnQuarter() < group_, [&] {
        for (int line = 0; line < sums.size(); ++line)
          sink(OwnQuarter() % group_ + first, line, sums[line]);
      });
    }
  }

 private:
  Rows rows_;
  int group_;                 // Rows that are skipped together when the step has none of them.
  std::vector<Locals> sums_;  // [row][line]
};

// The weights are the left factor, so that eight rows of the step fill the right one.
class FragmentSums final : public PanelSums {
 public:
  FragmentSums(Rows rows, int rows_per_block, int lines)
      : rows_(rows), rows_per_block_(rows_per_block), sums_(CeilDiv(rows_per_block, kHalfPanel)) {
    for (Locals& group : sums_) group.resize(2 * lines);
  }

  void Add(const std::vector<Line>& lines, Int stretch, const EncodedRows& input) override {
    const bool bf16 = input.format().encoding == Encoding::kBf16;
    for (size_t i = 0; i < lines.size(); i += 2) {
      const std::vector<Ints> top = lines[i].weights.Octets(lines[i].fetched, stretch);
      const std::vector<Ints> bottom = lines[i + 1].weights.Octets(lines[i + 1].fetched, stretch);
      for (int group = 0; group < sums_.size(); ++group) {
        const Int row = rows_.Clamp(rows_.first + OwnPanelRow() + group * kHalfPanel);
        Local* own = &sums_[group][2 * lines[i].index];
        Floats sums = {own[0], own[1], own[2], own[3]};
        for (int octet = 0; octet < top.size(); ++octet) {
          const Int vector = (stretch * top.size() + octet) * kQuarters + OwnQuarter();
          sums =
              MultiplyOctets(top[octet], bottom[octet], input.LoadVector(row, vector), sums, bf16);
        }
        for (int j = 0; j < sums.size(); ++j) own[j] = sums[j];
      }
    }
  }

  void Finish(Sink sink) const override {
    for (int group = 0; group < sums_.size(); ++group) {
      for (int i = 0; i < sums_[group].size(); ++i) {
        const Int row = OwnQuarter() * 2 + (group * kHalfPanel + i % 2);
        If(row < rows_per_block_, [&] { sink(row, i / 2, sums_[group][i]); });
      }
    }
  }

 private:
  Rows rows_;
  int rows_per_block_;
  std::vector<Locals> sums_;  // [eight rows][line][row of the lane's pair]
};

}  // namespace

std::unique_ptr<PanelSums> MakeScalarSums(Rows rows, int rows_per_block, int lines) {
  return std::make_unique<ScalarSums>(rows, rows_per_block, lines);
}

std::unique_ptr<PanelSums> MakeFragmentSums(Rows rows, int rows_per_block, int lines) {
  return std::make_unique<FragmentSums>(rows, rows_per_block, lines);
}

}  // namespace llmc::simt
