// Matmul on tensor cores. Each subgroup of a block has weight rows of its own, which go from memory
// through registers into the left factor. All share the input's rows, which are the right factor,
// and come through two buffers of shared memory in turn. While one stage of the depth is
// multiplied, the next is on its way.

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "codegen/kernel/block_copy.h"
#include "codegen/kernel/control.h"
#include "codegen/kernel/tiles.h"
#include "codegen/ops/cells.h"
#include "codegen/ops/multipliers.h"
#include "codegen/ops/running_scale.h"
#include "codegen/ops/weight_reader.h"

namespace llmc::simt {
namespace {

static_assert(kQuarters == kTileQuarters);

constexpr int kSubgroups = 4;
constexpr int kStageOctets = StretchColumns(true) / kOctet;
// A shorter split would spend more on its products than on its weights.
constexpr int kMinStagesPerSplit = 4;
constexpr int kMaxSplits = 16;

struct TiledShape {
  MatrixUnit unit;
  int weight_tiles;  // For each subgroup.
  int row_tiles;

  int columns() const { return kSubgroups * weight_tiles * unit.side; }
  int rows() const { return row_tiles * kTileColumns; }
  int pitch() const { return Tiles::Pitch(unit, kStageOctets, /*across_depth=*/false); }
};

// A stage is a stretch of coded weights, or a few of dense ones.
int StretchesPerStage(const Matrix& matrix) {
  return matrix.form.coded() ? 1 : LargestDivisor(StretchesOf(matrix), kQuarters);
}

int StagesOf(const Matrix& matrix) { return StretchesOf(matrix) / StretchesPerStage(matrix); }

// Tiles are f16, even for bf16 weights.
InputFormat FormatFor(const WeightForm& form) { return {Encoding::kF16, form.coded()}; }

// A block's tile of one split of one product. The grid is [split][block of the shares].
class TiledProducts {
 public:
  TiledProducts(const Products& products, const BlockShares& shares, const TiledShape& shape,
                Rows rows)
      : products_(products),
        shares_(shares),
        shape_(shape),
        rows_(rows),
        tiles_(Tiles::For(shape.unit)),
        buffers_(2 * shape.rows() * shape.pitch(), kVectorLanes),
        block_(Block() % shares.blocks()) {}

  void Run() {
    // The first weights are asked for first, since whatever touches the input has to wait.
    shares_.InOwnPart(block_, [&](int part, Int block) {
      RequestWeights(part, block, FirstStage(products_[part].matrix, 0));
    });
    std::vector<Tiles::Sums> sums(shape_.weight_tiles * shape_.row_tiles);
    for (Tiles::Sums& each : sums) each = tiles_->Zeros();
    const auto same_form = [&](int a, int b) {
      return products_[a].matrix.form == products_[b].matrix.form;
    };
    shares_.InOwnGroup(block_, same_form,
                       [&](const BlockShares& group, Int block) { Multiply(group, block, sums); });
    Store(sums);
  }

 private:
  // Of this block's split, or of a later one.
  Int FirstStage(const Matrix& matrix, int later) const {
    const Int split = Block() / shares_.blocks();
    return ((split + later) * StagesOf(matrix) / (BlockCount() / shares_.blocks()))
        .Within(0, StagesOf(matrix));
  }

  Int OwnTile(int i) const { return Team::Subgroup().index() * shape_.weight_tiles + i; }
  Int BufferOf(Int stage) const { return stage % 2 * (shape_.rows() * shape_.pitch()); }

  // Records `body` for each tile of rows, to run if the step has any of them.
  void ForEachRowTile(absl::FunctionRef<void(int)> body) const {
    body(0);
    for (int tile = 1; tile < shape_.row_tiles; ++tile) {
      If(rows_.first + tile * kTileColumns < rows_.count, [&] { body(tile); });
    }
  }

  // [tile][own row]
  std::vector<WeightRow> LinesOf(const Matrix& matrix, Int block) const {
    const int tiles_per_panel = kPanelRows / tiles_->rows();
    std::vector<WeightRow> lines;
    for (int i = 0; i < shape_.weight_tiles; ++i) {
      const Int panel = block * (shape_.columns() / kPanelRows) + OwnTile(i) / tiles_per_panel;
      for (int own = 0; own < tiles_->own_rows(); ++own) {
        const Int row = OwnTile(i) % tiles_per_panel * tiles_->rows() + Tiles::OwnRow(own);
        lines.emplace_back(matrix, panel, row, Tiles::OwnQuarter());
      }
    }
    return lines;
  }

  void RequestWeights(int part, Int block, Int stage) {
    const Matrix& matrix = products_[part].matrix;
    Ints words;
    for (int i = 0; i < StretchesPerStage(matrix); ++i) {
      for (const WeightRow& line : LinesOf(matrix, block)) {
        for (const Int word : line.Fetch(stage * StretchesPerStage(matrix) + i))
          words.push_back(word);
      }
    }
    weights_.Hold(words);
  }

  void Multiply(const BlockShares& group, Int block, const std::vector<Tiles::Sums>& sums) {
    const Product& product = products_[group.first_part()];
    const int octets =
        StretchesPerStage(product.matrix) * StretchColumns(product.matrix.form.coded()) / kOctet;
    std::vector<BlockCopy> copies;
    copies.reserve(shape_.row_tiles);
    for (int tile = 0; tile < shape_.row_tiles; ++tile) {
      copies.emplace_back(product.input->operand(), buffers_, kTileColumns * octets,
                          shape_.unit.fragments);
    }
    const auto row_of = [&](int tile, Int vector) { return vector / octets + tile * kTileColumns; };
    const auto element = [&](Int stage, int tile, Int vector) {
      return BufferOf(stage) + row_of(tile, vector) * shape_.pitch() + vector % octets;
    };
    const auto start_copies = [&](Int stage) {
      ForEachRowTile([&](int tile) {
        const auto source = [&](Int vector) {
          return rows_.Clamp(rows_.first + row_of(tile, vector)) * product.input->row_words() +
                 (stage * octets + vector % octets) * kVectorLanes;
        };
        copies[tile].Start(source, std::bind_front(element, stage, tile));
      });
    };

    std::vector<RunningScale> scales(
        product.matrix.form == kBf16Form ? shape_.weight_tiles * tiles_->own_rows() : 0);
    const Int end = FirstStage(product.matrix, 1);
    start_copies(FirstStage(product.matrix, 0));
    For(FirstStage(product.matrix, 0), end, 1, [&](Int stage) {
      ForEachRowTile([&](int tile) { copies[tile].Finish(std::bind_front(element, stage, tile)); });
      Barrier();
      const Ints fetched = weights_.Take();
      If(stage + 1 < end, [&] {
        group.InOwnPart(block, [&](int part, Int own) { RequestWeights(part, own, stage + 1); });
        start_copies(stage + 1);
      });
      std::vector<std::vector<Ints>> weights = Decode(product.matrix, stage, fetched);
      if (!scales.empty())
        ScaleLines([&](int line) { return scales[line].Narrow(weights[line]); }, sums);
      AddStage(weights, BufferOf(stage), sums);
    });
    if (!scales.empty()) ScaleLines([&](int line) { return scales[line].Undo(); }, sums);
  }

  void ScaleLines(absl::FunctionRef<Float(int line)> factor_of,
                  const std::vector<Tiles::Sums>& sums) const {
    for (int i = 0; i < shape_.weight_tiles; ++i) {
      Floats factors(tiles_->own_rows());
      for (int own = 0; own < factors.size(); ++own)
        factors[own] = factor_of(i * tiles_->own_rows() + own);
      std::vector<Tiles::Sums> own_sums(shape_.row_tiles);
      for (int tile = 0; tile < own_sums.size(); ++tile)
        own_sums[tile] = sums[tile * shape_.weight_tiles + i];
      tiles_->ScaleRows(factors, own_sums);
    }
  }

  // [line][octet]
  std::vector<std::vector<Ints>> Decode(const Matrix& matrix, Int stage,
                                        absl::Span<const Int> fetched) const {
    const std::vector<WeightRow> lines = LinesOf(matrix, 0);
    std::vector<std::vector<Ints>> octets(lines.size());
    for (int i = 0; i < StretchesPerStage(matrix); ++i) {
      for (size_t line = 0; line < lines.size(); ++line) {
        for (const Ints& octet : lines[line].Octets(fetched, stage * StretchesPerStage(matrix) + i))
          octets[line].push_back(octet);
        fetched.remove_prefix(lines[line].fetched_words());
      }
    }
    return octets;
  }

  void AddStage(const std::vector<std::vector<Ints>>& octets, Int buffer,
                const std::vector<Tiles::Sums>& sums) const {
    for (int octet = 0; octet < octets[0].size(); ++octet) {
      std::vector<Tiles::Factor> lefts;
      for (size_t first = 0; first < octets.size(); first += tiles_->own_rows()) {
        std::vector<Ints> own(tiles_->own_rows());
        for (size_t i = 0; i < own.size(); ++i) own[i] = octets[first + i][octet];
        lefts.push_back(tiles_->Left(own));
      }
      ForEachRowTile([&](int tile) {
        const Int first = buffer + (tile * kTileColumns * shape_.pitch() + octet * kQuarters);
        const Tiles::Factor right = tiles_->RightAlongDepth({buffers_, first, shape_.pitch()});
        for (size_t i = 0; i < lefts.size(); ++i)
          tiles_->MultiplyAdd(lefts[i], right, sums[tile * lefts.size() + i]);
      });
    }
  }

  void Store(const std::vector<Tiles::Sums>& sums) const {
    static_assert(RowBucket(kTileColumns + 1) == 2 * kTileColumns);
    ForEachRowTile([&](int tile) {
      for (int i = 0; i < shape_.weight_tiles; ++i) {
        const std::vector<Floats> cells = tiles_->Cells(sums[tile * shape_.weight_tiles + i]);
        for (int own = 0; own < cells.size(); ++own) {
          const Int column =
              Block() * shape_.columns() + OwnTile(i) * tiles_->rows() + Tiles::OwnRow(own);
          for (int cell = 0; cell < kOctet; ++cell) {
            const Int row = rows_.first + tiles_->OwnColumn(cell) + tile * kTileColumns;
            Global<Float>(products_[0].operand)
                .Store(row * (BlockCount() * shape_.columns()) + column, {cells[own][cell]});
          }
        }
      }
    });
  }

  const Products& products_;
  const BlockShares& shares_;
  TiledShape shape_;
  Rows rows_;
  std::unique_ptr<Tiles> tiles_;
  Shared<Int> buffers_;
  Int block_;
  HeldWords weights_;
};

}  // namespace

Products AddTiledProducts(const std::vector<Matrix>& matrices, const MatrixUnit& unit,
                          int wanted_blocks, ProductSteps steps) {
  // Devices with small matrices have narrow subgroups, whose threads hold more of each tile.
  const TiledShape shape{unit, unit.side / 8, unit.side / 8};
  const BlockShares shares(matrices, shape.columns());
  int splits =
      std::max(1, wanted_blocks / (shares.blocks() * CeilDiv(steps.range.min, shape.rows())));
  for (const Matrix& matrix : matrices) {
    splits = std::min(splits, std::clamp(StagesOf(matrix) / kMinStagesPerSplit, 1, kMaxSplits));
  }
  Products products = AddProducts(matrices, FormatFor, shape.columns(), splits, steps);
  const KernelSpec spec{.name = "matmul_tiles",
                        .range = steps.range,
                        .blocks = shares.blocks() * splits,
                        .rows_per_block = shape.rows(),
                        .threads = kSubgroups * unit.subgroup_width,
                        .unit = unit,
                        .any_grid = true};
  steps.lowering.AddKernel(spec,
                           [&](Rows rows) { TiledProducts(products, shares, shape, rows).Run(); });
  return products;
}

}  // namespace llmc::simt
