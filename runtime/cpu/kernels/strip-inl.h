// Walks over the slabs of a strip, and leaves the arithmetic to the form's product, which has:
//   Slab, StoreSlab   one token's activations, and how floats become those;
//   Packed, Unpacked  a band's weights: read where they lie, by up to kTileTokens tokens, or
//   decoded
//                     for many tiles of kSharedTileTokens to share;
//   Tile<n>           the sums of n tokens. It takes each stride in kStrideSteps steps, and has
//   added
//                     a slab to their totals once it is finished.
#if defined(LLMC_RUNTIME_CPU_KERNELS_STRIP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_STRIP_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_STRIP_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_STRIP_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/kernels/band-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

template <WeightForm kForm, class Product>
class StripKernels {
 public:
  static void StoreRow(const float* row, int token, const Activations& activations) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    for (int stride = 0; stride < strides; stride += kSlabStrides) {
      Product::StoreSlab(row + stride * kStrideColumns, std::min(kSlabStrides, strides - stride),
                         *SlabAt(activations, stride, token));
    }
  }

  // A group is neighboring panels where software leads, and otherwise one from each of several
  // long runs. The last few panels may be left over.
  static void Multiply(const Strip& strip, const Activations& activations, Rows<float> products) {
    const int64_t panel_bytes =
        int64_t{CeilDiv(activations.columns, kStrideColumns)} * kStrideBytes;
    const int size = SharesWeights(strip.tokens) ? kMaxStreams : kStreams;
    const int groups = strip.panels / size;
    const int step = kSoftwareLeads ? size : 1;
    for (int i = 0; i < groups; ++i) {
      const uint8_t* next =
          i + 1 < groups ? strip.weights + (i + 1) * step * panel_bytes : strip.upcoming;
      MultiplyGroup(strip, {i * step, kSoftwareLeads ? 1 : groups, size, next}, activations,
                    products);
    }
    if (const int rest = strip.panels % size; rest != 0) {
      MultiplyGroup(strip, {strip.panels - rest, 1, rest, strip.upcoming}, activations, products);
    }
  }

 private:
  using Slab = Product::Slab;
  static_assert(sizeof(Slab) <= SlabBytes(kForm));
  static constexpr int kTile = Product::kTileTokens;
  static constexpr int kSharedTile = Product::kSharedTileTokens;
  static_assert(kWholeTileTokens % kSharedTile == 0);
  static constexpr int kStrideBytes = kPanelStrideBytes<kForm>;
  static constexpr int kMaxBands = kMaxStreams / kBandPanels;

  // Where software leads, it prefetches a whole band ahead. The hardware's prefetcher loses track
  // where a slab has two long planes of codes, so there software reaches past the first, and fewer
  // streams do better.
  static constexpr PlaneShape kHighCodes = BlockShape(kForm).planes[kCodesHigh];
  static constexpr bool kJumps = kForm.block_size == kSlabColumns && kHighCodes.field_bits != 0;
  static constexpr int kStreams = kSoftwareLeads || kJumps ? 2 : kMaxStreams;
  static constexpr int kStreamBands = kStreams / kBandPanels;
  static constexpr int kStreamAheadBytes = kJumps ? kHighCodes.preceding_bytes * kPanelRows : 288;

  // Equally spaced panels of a strip.
  struct Group {
    int first;
    int spacing;
    int panels;
    const uint8_t* next;  // The first panel of the group that follows.
  };

  // One slab of a group, and of the activations.
  struct Slice {
    Band bands[kMaxBands];
    int band_count;
    int strides;
    const Slab* slabs;
    const Slab* next_slabs;
    int tokens;
    const uint8_t* ahead;  // For Stream to prefetch, unless Share is ahead of it.
    int stride;
    Rows<float> products;  // From the first band's.
    int band_columns;      // From one band's products to the next's.

    HWY_INLINE Totals TotalsOf(int band, int token) const {
      return TotalsIn({products[token] + band * band_columns, products.stride}, stride);
    }
  };

  static bool SharesWeights(int tokens) { return tokens >= 2 * kTile; }

  static Slab* SlabAt(const Activations& activations, int stride, int token) {
    return static_cast<Slab*>(activations.slabs) + stride / kSlabStrides * activations.tokens +
           token;
  }

  // The panels advance together, so they share each slab of the activations while it is cached.
  static HWY_NOINLINE void MultiplyGroup(const Strip& strip, Group group,
                                         const Activations& activations, Rows<float> products) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    const int64_t panel_bytes = int64_t{strides} * kStrideBytes;
    const int64_t spacing = group.spacing * panel_bytes;
    Slice slice{.band_count = CeilDiv(group.panels, kBandPanels),
                .tokens = strip.tokens,
                .products = {products.data + group.first * kPanelRows, products.stride},
                .band_columns = kBandPanels * group.spacing * kPanelRows};
    for (int band = 0; band < slice.band_count; ++band) {
      // A band that lacks a panel repeats one.
      const int panel = band * kBandPanels;
      slice.bands[band] = {strip.weights + group.first * panel_bytes + panel * spacing,
                           panel + 1 < group.panels ? spacing : 0};
    }
    const int64_t jump = group.next - (slice.bands[0].first + panel_bytes);
    for (int stride = 0; stride < strides; stride += kSlabStrides) {
      slice.stride = stride;
      slice.strides = std::min(kSlabStrides, strides - stride);
      slice.slabs = SlabAt(activations, stride, strip.first_token);
      slice.next_slabs =
          SlabAt(activations, stride + slice.strides < strides ? stride + kSlabStrides : 0,
                 strip.first_token);
      slice.ahead = SharesWeights(strip.tokens) ? slice.bands[0].first
                                                : group.next + stride * kStrideBytes * kStreams;
      const int64_t bytes = slice.strides * kStrideBytes;
      AddSlice(slice, stride + slice.strides < strides ? bytes : bytes + jump);
      for (int band = 0; band < slice.band_count; ++band) slice.bands[band].first += bytes;
    }
  }

  // Each band's next slab is `advance` bytes on.
  static HWY_INLINE void AddSlice(const Slice& slice, int64_t advance) {
    const int shared_tokens =
        SharesWeights(slice.tokens) ? slice.tokens / kSharedTile * kSharedTile : 0;
    for (int band = 0; shared_tokens != 0 && band < slice.band_count; ++band) {
      Share(slice, band, shared_tokens, advance);
    }
    for (int band = 0; band < slice.band_count; band += kStreamBands) {
      ForEachTile<kTile>(shared_tokens, slice.tokens,
                         [&](int token, auto size) HWY_ATTR { Stream<size>(slice, band, token); });
    }
  }

  // Decodes the weights in registers. The streams take turns of a step.
  template <int kTokens>
  static HWY_NOINLINE void Stream(const Slice& slice, int first_band, int token) {
    using Tile = Product::template Tile<kTokens>;
    constexpr int kStepBytes = kStrideBytes / Tile::kStrideSteps;
    const int count = kStreamBands == 1 ? 1 : std::min(slice.band_count - first_band, kStreamBands);
    const int64_t steps = slice.strides * Tile::kStrideSteps;
    const Band* bands = slice.bands + first_band;
    const Slab* slabs = slice.slabs + token;
    const uint8_t* ahead = slice.ahead;
    typename Product::Packed weights[kStreamBands];
    Tile tiles[kStreamBands];
    for (int i = 0; i < count; ++i) weights[i].Load(bands[i], slice.strides);
    for (int64_t step = 0; step < steps; ++step) {
      for (int i = 0; i < count; ++i) {
        if constexpr (kSoftwareLeads) {
          PrefetchBytes<kStreams * kStepBytes>(ahead + step * kStreams * kStepBytes);
        } else {
          bands[i].template Prefetch<kStepBytes>(step * kStepBytes + kStreamAheadBytes);
        }
        tiles[i].AddStep(weights[i], slabs, step);
      }
    }
    for (int i = 0; i < count; ++i)
      tiles[i].Finish(weights[i], slabs, slice.TotalsOf(first_band + i, token));
  }

  // What a tile prefetches, a little at each step, since a burst would stall the arithmetic.
  struct Lookahead {
    const Slab* slabs;  // Of the tile that follows.
    Band weights;       // Its part of the band's next slab.
    int step_bytes;     // Of each panel of those.
  };

  // Keeps a band in the first-level cache, for whole tiles to share.
  static HWY_INLINE void Share(const Slice& slice, int band, int tokens, int64_t advance) {
    constexpr int kSteps = Product::template Tile<kSharedTile>::kStrideSteps;
    const Band packed = slice.bands[band];
    typename Product::Unpacked weights;
    weights.Load(packed, slice.strides);
    const int steps = slice.strides * kSteps;
    Lookahead ahead{
        .weights = {packed.first + advance, packed.spacing},
        .step_bytes = CeilDiv(kSlabStrides * kStrideBytes, tokens / kSharedTile * steps)};
    for (int token = 0; token < tokens; token += kSharedTile) {
      ahead.slabs = token + kSharedTile < tokens  ? slice.slabs + token + kSharedTile
                    : band + 1 < slice.band_count ? slice.slabs
                                                  : slice.next_slabs;
      AddTile(weights, steps, slice.slabs + token, slice.TotalsOf(band, token), ahead);
      ahead.weights.first += steps * ahead.step_bytes;
    }
  }

  static HWY_NOINLINE void AddTile(const Product::Unpacked& weights, int64_t steps,
                                   const Slab* slabs, const Totals& totals,
                                   const Lookahead& ahead) {
    using Tile = Product::template Tile<kSharedTile>;
    constexpr int kStepBytes = kSharedTile * sizeof(Slab) / kSlabStrides / Tile::kStrideSteps;
    const auto* next_slabs = reinterpret_cast<const uint8_t*>(ahead.slabs);
    Tile tile;
    for (int64_t step = 0, offset = 0; step < steps; ++step) {
      PrefetchBytes<kStepBytes>(next_slabs + step * kStepBytes);
      const int64_t end = offset + ahead.step_bytes;
      do ahead.weights.template Prefetch<1>(offset);
      while ((offset += kCacheLine) < end);
      offset = end;
      tile.AddStep(weights, slabs, step);
    }
    tile.Finish(weights, slabs, totals);
  }
};

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
