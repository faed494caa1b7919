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

  static void Multiply(const Strip& strip, const Activations& activations, Rows<float> products) {
    const int64_t panel_bytes =
        int64_t{CeilDiv(activations.columns, kStrideColumns)} * kStrideBytes;
    const int size = SharesWeights(strip.tokens) ? kGroupPanels : kBandPanels;
    for (int first = 0; first < strip.panels; first += size) {
      Strip group = strip;
      group.weights += first * panel_bytes;
      group.panels = std::min(size, strip.panels - first);
      if (first + size < strip.panels) group.upcoming = group.weights + size * panel_bytes;
      MultiplyGroup(group, activations, {products.data + first * kPanelRows, products.stride});
    }
  }

 private:
  using Slab = Product::Slab;
  static_assert(sizeof(Slab) <= SlabBytes(kForm));
  static constexpr int kTile = Product::kTileTokens;
  static constexpr int kSharedTile = Product::kSharedTileTokens;
  static_assert(kWholeTileTokens % kSharedTile == 0);
  static constexpr int kStrideBytes = kPanelStrideBytes<kForm>;

  // One slab of a band, and of the activations.
  struct Slice {
    Band band;
    int first_stride;
    int strides;
    const Slab* slabs;
    Rows<float> products;

    HWY_INLINE Totals TotalsFrom(int token) const {
      return TotalsIn({products[token], products.stride}, first_stride);
    }
  };

  static bool SharesWeights(int tokens) { return tokens >= 2 * kTile; }

  static Slab* SlabAt(const Activations& activations, int stride, int token) {
    return static_cast<Slab*>(activations.slabs) + stride / kSlabStrides * activations.tokens +
           token;
  }

  // The panels advance together, so they share each slab of the activations while it is cached.
  static HWY_NOINLINE void MultiplyGroup(const Strip& group, const Activations& activations,
                                         Rows<float> products) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    const int64_t panel_bytes = int64_t{strides} * kStrideBytes;
    const int shared = SharesWeights(group.tokens) ? group.tokens / kSharedTile * kSharedTile : 0;
    for (int stride = 0; stride < strides; stride += kSlabStrides) {
      const int next_stride = stride + kSlabStrides < strides ? stride + kSlabStrides : 0;
      const uint8_t* next_weights =
          next_stride == 0 ? group.upcoming : group.weights + next_stride * kStrideBytes;
      for (int panel = 0; panel < group.panels; panel += kBandPanels) {
        const int64_t offset = panel * panel_bytes;
        // A band that lacks a panel repeats one.
        const int64_t spacing = panel + 1 < group.panels ? panel_bytes : 0;
        const Slice slice{.band = {group.weights + offset + stride * kStrideBytes, spacing},
                          .first_stride = stride,
                          .strides = std::min(kSlabStrides, strides - stride),
                          .slabs = SlabAt(activations, stride, group.first_token),
                          .products = {products.data + panel * kPanelRows, products.stride}};
        // Memory is fastest as a single stream, so a few tokens prefetch the next band straight
        // through.
        const uint8_t* ahead = group.upcoming + stride * kStrideBytes * kBandPanels;
        if (shared != 0) {
          const bool is_last = panel + kBandPanels >= group.panels;
          Share(slice, shared, {next_weights + offset, spacing},
                is_last ? SlabAt(activations, next_stride, group.first_token) : slice.slabs);
          ahead = slice.band.first;
        }
        ForEachTile<kTile>(shared, group.tokens, [&](int token, auto size) HWY_ATTR {
          Stream<size>(slice, token, ahead);
        });
      }
    }
  }

  // Decodes the weights in registers, and prefetches as many bytes from `ahead`.
  template <int kTokens>
  static HWY_NOINLINE void Stream(const Slice& slice, int token, const uint8_t* ahead) {
    using Tile = Product::template Tile<kTokens>;
    constexpr int kStepBytes = kBandPanels * kStrideBytes / Tile::kStrideSteps;
    const int64_t steps = slice.strides * Tile::kStrideSteps;
    const Slab* slabs = slice.slabs + token;
    typename Product::Packed weights;
    weights.Load(slice.band, slice.strides);
    Tile tile;
    for (int64_t step = 0; step < steps; ++step) {
      PrefetchBytes<kStepBytes>(ahead + step * kStepBytes);
      tile.AddStep(weights, slabs, step);
    }
    tile.Finish(weights, slabs, slice.TotalsFrom(token));
  }

  // What a tile prefetches, a little at each step, since a burst would stall the arithmetic.
  struct Lookahead {
    const Slab* slabs;  // Of the tile that follows.
    Band weights;       // Its part of the band's next slab.
    int step_bytes;     // Of each panel of those.
  };

  // Keeps a band in the first-level cache, for whole tiles to share.
  static HWY_INLINE void Share(const Slice& slice, int tokens, Band next_weights,
                               const Slab* next_slabs) {
    typename Product::Unpacked weights;
    weights.Load(slice.band, slice.strides);
    const int steps = slice.strides * Product::template Tile<kSharedTile>::kStrideSteps;
    Lookahead ahead{
        .weights = next_weights,
        .step_bytes = CeilDiv(kSlabStrides * kStrideBytes, tokens / kSharedTile * steps)};
    for (int token = 0; token < tokens; token += kSharedTile) {
      ahead.slabs = token + kSharedTile < tokens ? slice.slabs + token + kSharedTile : next_slabs;
      AddTile(weights, steps, slice.slabs + token, slice.TotalsFrom(token), ahead);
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
