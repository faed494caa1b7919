#include "codegen/kernel/fragments.h"

#include "codegen/kernel/control.h"

namespace llmc::simt {
namespace {

constexpr int kPartSide = 8;
constexpr int kParts = kTileColumns / kPartSide;

// A factor is a list of octets, four words each. Sums are four locals for each eight columns.
class FragmentTiles final : public Tiles {
 public:
  FragmentTiles() : Tiles(2 * kPartSide) {}

  Int OwnColumn(int i) const override { return OwnQuarter() * 2 + i / 2 * kPartSide + i % 2; }

  Factor Left(const std::vector<Ints>& octets) const override {
    Factor factor;
    for (const Ints& octet : octets) Append(octet, factor);
    return factor;
  }

  Factor RightAlongDepth(const Lines& lines) const override {
    Factor factor;
    for (int part = 0; part < kParts; ++part) {
      const Int line = OwnRow(0) + part * kPartSide;
      Append(lines.array.Load(lines.first + line * lines.pitch + OwnQuarter()), factor);
    }
    return factor;
  }

  Factor RightAcrossDepth(const Lines& lines) const override {
    Factor factor;
    for (int part = 0; part < kParts; ++part) {
      const Int element = lines.first + Team::Subgroup().lane() * lines.pitch + part;
      const ValueId words = Builder::Current().Compute({Scalar::kInt, kVectorLanes},
                                                       {.op = Op::kLoadTransposed,
                                                        .operands = {element.id()},
                                                        .target = lines.array.variable()});
      Append(Extract<Int>(words, kVectorLanes), factor);
    }
    return factor;
  }

  Sums Zeros() const override {
    Sums sums(kParts * kVectorLanes);
    for (int& variable : sums) {
      variable = Builder::Current().AddVariable({Storage::kLocal, {Scalar::kFloat}});
      Set(variable, 0);
    }
    return sums;
  }

  void MultiplyAdd(const Factor& left, const Factor& right, const Sums& sums) const override {
    for (int part = 0; part < kParts; ++part) {
      const int* own = &sums[part * kVectorLanes];
      const Floats result = MultiplyOctets(Octet(left, 0), Octet(left, 1), Octet(right, part),
                                           {Get(own[0]), Get(own[1]), Get(own[2]), Get(own[3])});
      for (int i = 0; i < kVectorLanes; ++i) Set(own[i], result[i]);
    }
  }

  void ScaleRows(const Floats& factors, const std::vector<Sums>& tiles) const override {
    for (const Sums& sums : tiles) {
      for (size_t i = 0; i < sums.size(); ++i) Set(sums[i], Get(sums[i]) * factors[RowOf(i)]);
    }
  }

  std::vector<Floats> Cells(const Sums& sums) const override {
    std::vector<Floats> cells(2);
    for (size_t i = 0; i < sums.size(); ++i) cells[RowOf(i)].push_back(Get(sums[i]));
    return cells;
  }

 private:
  static size_t RowOf(size_t sum) { return sum / 2 % 2; }

  static void Append(const Ints& octet, Factor& factor) {
    for (const Int word : octet) factor.push_back(word.id());
  }

  static Ints Octet(const Factor& factor, int index) {
    Ints words(kVectorLanes);
    for (int i = 0; i < kVectorLanes; ++i) words[i] = Int::Of(factor[index * kVectorLanes + i]);
    return words;
  }

  static Float Get(int variable) { return Float::Of(LoadLocal(variable)); }
  static void Set(int variable, Float value) { StoreLocal(variable, value.id()); }
};

}  // namespace

// The order of the depth is free where both factors keep it, so words go in as they come.
Floats MultiplyOctets(absl::Span<const Int> top, absl::Span<const Int> bottom,
                      absl::Span<const Int> right, const Floats& sums, bool bf16) {
  ValueId result = Compose<Float>(sums);
  for (int i = 0; i < kVectorLanes; i += 2) {
    const ValueId a = Compose<Int>({top[i], bottom[i], top[i + 1], bottom[i + 1]});
    const ValueId b = Compose(right.subspan(i, 2));
    result = Builder::Current().Compute(
        {Scalar::kFloat, kVectorLanes},
        {.op = Op::kMultiplyFragments, .operands = {a, b, result}, .immediate = bf16});
  }
  return Extract<Float>(result, kVectorLanes);
}

std::unique_ptr<Tiles> MakeFragmentTiles() { return std::make_unique<FragmentTiles>(); }

}  // namespace llmc::simt
