// Flash attention on tensor cores. A block's queries are a few heads of consecutive tokens, and
// each subgroup holds a tile of them. Keys and values come through shared memory, a part of a page
// at a time: the values arrive while the keys are scored, and the next keys while the values are
// summed.

#include <memory>
#include <numbers>
#include <vector>

#include "codegen/kernel/block_copy.h"
#include "codegen/kernel/tiles.h"
#include "codegen/ops/attention.h"
#include "codegen/ops/attention_output.h"
#include "codegen/ops/heads.h"
#include "codegen/ops/kv_cache.h"
#include "codegen/ops/partial_attention.h"
#include "codegen/ops/piece.h"

namespace llmc::simt {
namespace {

constexpr int kSubgroups = 4;
constexpr int kMaxBlockHeads = 8;
// A larger head leaves registers for the scores of only one tile of keys.
constexpr int kMaxHeadForWholePages = 128;

struct TiledShape {
  TiledShape(const Heads& heads, const MatrixUnit& unit, int splits = 1)
      : splits(splits),
        block_heads(LargestDivisor(GroupOf(heads), kMaxBlockHeads)),
        tokens(kSubgroups * unit.side / block_heads),
        head_tiles(CeilDiv(heads.head_size, kTileColumns)),
        octets(head_tiles * kTileQuarters),
        key_pitch(Tiles::Pitch(unit, octets, /*across_depth=*/false)),
        value_pitch(Tiles::Pitch(unit, octets, /*across_depth=*/true)),
        // Without asynchronous copies, what is on its way takes registers too.
        keys(unit.fragments && heads.head_size <= kMaxHeadForWholePages ? kPageTokens
                                                                        : kTileColumns),
        shared_bytes(keys * (key_pitch + value_pitch) * 16 +
                     kSubgroups * Tiles::SharedBytes(unit)) {}

  Int FirstHead() const { return Block() / splits * block_heads; }

  int splits;
  int block_heads;
  int tokens;
  int head_tiles;
  int octets;  // Of a head that is padded to whole tiles.
  int key_pitch;
  int value_pitch;
  int keys;  // At a time.
  int shared_bytes;
};

// The keys, or the values, of a few positions in shared memory. Past the last position and past the
// head's end, it holds copies of what comes before.
class CacheTile {
 public:
  CacheTile(int operand, const Heads& heads, const TiledShape& shape, int pitch, bool asynchronous)
      : cache_(operand, heads),
        heads_(heads),
        shape_(shape),
        pitch_(pitch),
        array_(shape.keys * pitch, kVectorLanes),
        copy_(operand, array_, shape.keys * shape.octets, asynchronous) {}

  void Start(Int token, Int first, Int last) {
    const Int page = PageOf(token, first);
    const Int kv_head = KvHeadOf(heads_, shape_.FirstHead());
    const auto source = [&](Int vector) {
      return cache_.WordIndex(page, Min(first + vector / shape_.octets, last), kv_head,
                              Min(vector % shape_.octets, OctetsOf(heads_) - 1));
    };
    copy_.Start(source, [&](Int vector) { return ElementOf(vector); });
  }

  void Finish() const {
    copy_.Finish([&](Int vector) { return ElementOf(vector); });
    Barrier();
  }

  Tiles::Lines At(int key_tile, int head_tile) const {
    return {array_, key_tile * kTileColumns * pitch_ + head_tile * kTileQuarters, pitch_};
  }

 private:
  Int ElementOf(Int vector) const {
    return vector / shape_.octets * pitch_ + vector % shape_.octets;
  }

  KvCache cache_;
  const Heads& heads_;
  const TiledShape& shape_;
  int pitch_;
  Shared<Int> array_;
  BlockCopy copy_;
};

class TiledAttention {
 public:
  TiledAttention(const AttentionTask& task, const TiledShape& shape, const MatrixUnit& unit,
                 Rows rows)
      : task_(task),
        heads_(*task.shape),
        shape_(shape),
        rows_(rows),
        tiles_(Tiles::For(unit)),
        keys_(task.keys, heads_, shape, shape.key_pitch, unit.fragments),
        values_(task.values, heads_, shape, shape.value_pitch, unit.fragments),
        totals_(tiles_->own_rows()) {
    for (int row = 0; row < tiles_->own_rows(); ++row) largest_.emplace_back(kLowestScore);
    for (int tile = 0; tile < shape.head_tiles; ++tile) sums_.push_back(tiles_->Zeros());
    LoadQueries();
  }

  void Attend(const Run& run) {
    const Int last = PositionOf(run.end - 1);
    Ints ends(tiles_->own_rows());
    for (int row = 0; row < ends.size(); ++row) ends[row] = run.VisibleEnd(TokenOf(row));
    const Int start = Block() % shape_.splits * shape_.keys;
    const int round = shape_.splits * shape_.keys;
    If(start <= last, [&] { keys_.Start(run.first, start, last); });
    For(start, last + 1, round, [&](Int first) {
      keys_.Finish();
      values_.Start(run.first, first, last);
      const std::vector<Floats> weights = Weigh(Score(first, ends));
      values_.Finish();
      If(first + round <= last, [&] { keys_.Start(run.first, first + round, last); });
      Mix(weights);
    });
  }

  void Finish(const AttentionOutput& output) const {
    const Floats totals = kRowOwners.Sum(Read(totals_));
    const Int end_token = Min(rows_.first + shape_.tokens, rows_.count);
    for (int tile = 0; tile < shape_.head_tiles; ++tile) {
      const std::vector<Floats> cells = tiles_->Cells(sums_[tile]);
      for (int row = 0; row < cells.size(); ++row) {
        If(TokenOf(row) < end_token, [&] {
          for (int i = 0; i < kOctet; i += 2) {
            output.Store({TokenOf(row), HeadOf(row)}, Block() % shape_.splits,
                         tiles_->OwnColumn(i) + tile * kTileColumns,
                         {largest_[row], totals[row], {cells[row][i], cells[row][i + 1]}});
          }
        });
      }
    }
  }

 private:
  static inline const Team kRowOwners{kTileQuarters};

  Int QueryOf(int row) const {
    return Team::Subgroup().index() * tiles_->rows() + Tiles::OwnRow(row);
  }
  Int TokenOf(int row) const { return rows_.first + QueryOf(row) / shape_.block_heads; }
  Int HeadOf(int row) const { return shape_.FirstHead() + QueryOf(row) % shape_.block_heads; }

  // Each query is scaled into f16's range, and its scores back out of it.
  void LoadQueries() {
    std::vector<std::vector<Ints>> octets(shape_.head_tiles);  // [tile][own row]
    for (int row = 0; row < tiles_->own_rows(); ++row) {
      std::vector<Floats> query;
      Float largest = 1e-20F;
      Float overflow = 0;
      for (int tile = 0; tile < shape_.head_tiles; ++tile) {
        const Cells cells{rows_.Clamp(TokenOf(row)) * heads_.heads + HeadOf(row),
                          Tiles::OwnQuarter() * kOctet + tile * kTileColumns, kOctet,
                          heads_.head_size};
        for (const Float value : query.emplace_back(cells.Mask(cells.Load(task_.queries))))
          largest = Max(largest, Abs(value));
        overflow = overflow + NanUnlessFinite(query.back());
      }
      largest = kRowOwners.Max(largest);
      for (int tile = 0; tile < shape_.head_tiles; ++tile) {
        for (Float& value : query[tile]) value = value * (1 / largest);
        octets[tile].push_back(Narrow(Encoding::kF16, query[tile]));
      }
      scales_.push_back(overflow + largest * (task_.scale * std::numbers::log2e_v<float>));
    }
    for (const std::vector<Ints>& tile : octets) queries_.push_back(tiles_->Left(tile));
  }

  // For each own row, the own cells of one tile of keys after another.
  std::vector<Floats> Score(Int first, const Ints& ends) const {
    std::vector<Floats> scores(ends.size());
    for (int key_tile = 0; key_tile < shape_.keys / kTileColumns; ++key_tile) {
      const Tiles::Sums dots = tiles_->Zeros();
      for (int tile = 0; tile < shape_.head_tiles; ++tile) {
        tiles_->MultiplyAdd(queries_[tile], tiles_->RightAlongDepth(keys_.At(key_tile, tile)),
                            dots);
      }
      const std::vector<Floats> cells = tiles_->Cells(dots);
      for (size_t row = 0; row < scores.size(); ++row) {
        for (int i = 0; i < kOctet; ++i) {
          const Int position = first + tiles_->OwnColumn(i) + key_tile * kTileColumns;
          scores[row].push_back(
              Select(position < ends[row], cells[row][i] * scales_[row], kMaskedScore));
        }
      }
    }
    return scores;
  }

  std::vector<Floats> Weigh(const std::vector<Floats>& scores) {
    std::vector<Floats> weights;
    Floats decays;
    for (size_t row = 0; row < scores.size(); ++row) {
      const SoftmaxStep step = AdvanceSoftmax(kRowOwners, scores[row], largest_[row], totals_[row]);
      weights.push_back(step.weights);
      decays.push_back(step.decay);
    }
    tiles_->ScaleRows(decays, sums_);
    return weights;
  }

  void Mix(const std::vector<Floats>& weights) const {
    for (int key_tile = 0; key_tile < shape_.keys / kTileColumns; ++key_tile) {
      std::vector<Ints> octets(weights.size());
      for (size_t row = 0; row < weights.size(); ++row) {
        for (int i = key_tile * kOctet; i < (key_tile + 1) * kOctet; i += 2) {
          octets[row].push_back(PackF16InRange(weights[row][i], weights[row][i + 1]));
        }
      }
      const Tiles::Factor left = tiles_->Left(octets);
      for (int tile = 0; tile < shape_.head_tiles; ++tile) {
        tiles_->MultiplyAdd(left, tiles_->RightAcrossDepth(values_.At(key_tile, tile)),
                            sums_[tile]);
      }
    }
  }

  const AttentionTask& task_;
  const Heads& heads_;
  const TiledShape& shape_;
  Rows rows_;
  std::unique_ptr<Tiles> tiles_;
  CacheTile keys_;
  CacheTile values_;
  std::vector<Tiles::Factor> queries_;
  Floats scales_;  // For each own row, like the next two.
  Locals largest_;
  Locals totals_;
  std::vector<Tiles::Sums> sums_;
};

}  // namespace

bool CanTileAttention(const Heads& shape, const MatrixUnit& unit) {
  return TiledShape(shape, unit).shared_bytes <= unit.shared_bytes;
}

void AddTiledAttention(const AttentionTask& task, const MatrixUnit& unit, int splits,
                       StepRange range, Lowering& lowering) {
  const TiledShape shape(*task.shape, unit, splits);
  const KernelSpec spec{.name = "attend_tiles",
                        .range = range,
                        .blocks = task.shape->heads / shape.block_heads * splits,
                        .rows_per_block = shape.tokens,
                        .threads = kSubgroups * unit.subgroup_width,
                        .unit = unit};
  const AttentionOutput output(task, splits, range, lowering);
  lowering.AddKernel(spec, [&](Rows rows) {
    TiledAttention attention(task, shape, unit, rows);
    ForEachRun(rows, shape.tokens, [&](const Run& run) { attention.Attend(run); });
    attention.Finish(output);
  });
  output.AddMerge();
}

}  // namespace llmc::simt
