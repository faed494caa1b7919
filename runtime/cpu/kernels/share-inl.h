// Multiplies many tokens by a strip. Each slab of a band is decoded once into the first-level
// cache, for whole tiles of tokens to share. matmul.cc describes a product.
#if defined(LLMC_RUNTIME_CPU_KERNELS_SHARE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_SHARE_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_SHARE_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_SHARE_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/kernels/band-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

template <WeightForm kForm, class Product>
class Share {
 public:
  // The strip has at most kGroupPanels panels, and whole tiles of tokens. The panels advance
  // together, so they share each slab of the activations while it is cached.
  static HWY_NOINLINE void Multiply(const Strip& strip, const Activations& activations,
                                    Rows<float> products) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    const int64_t panel_bytes = int64_t{strides} * kStrideBytes;
    for (int stride = 0; stride < strides; stride += kSlabStrides) {
      const int next_stride = stride + kSlabStrides < strides ? stride + kSlabStrides : 0;
      const uint8_t* next_weights =
          next_stride == 0 ? strip.upcoming : strip.weights + next_stride * kStrideBytes;
      const Slab* slabs = SlabAt<Slab>(activations, stride, strip.first_token);
      for (int panel = 0; panel < strip.panels; panel += kBandPanels) {
        const int64_t offset = panel * panel_bytes;
        // A band that lacks a panel repeats one.
        const int64_t spacing = panel + 1 < strip.panels ? panel_bytes : 0;
        const bool is_last = panel + kBandPanels >= strip.panels;
        AddSlice({.band = {strip.weights + offset + stride * kStrideBytes, spacing},
                  .first_stride = stride,
                  .strides = std::min(kSlabStrides, strides - stride),
                  .slabs = slabs,
                  .tokens = strip.tokens,
                  .products = {products.data + panel * kPanelRows, products.stride},
                  .next_band = {next_weights + offset, spacing},
                  .next_slabs =
                      is_last ? SlabAt<Slab>(activations, next_stride, strip.first_token) : slabs});
      }
    }
  }

 private:
  using Slab = Product::Slab;
  static constexpr int kTile = Product::kSharedTileTokens;
  static_assert(kWholeTileTokens % kTile == 0);
  static constexpr int kStrideBytes = kPanelStrideBytes<kForm>;

  // One slab of a band, and of the activations.
  struct Slice {
    Band band;
    int first_stride;
    int strides;
    const Slab* slabs;
    int tokens;
    Rows<float> products;
    Band next_band;          // The same panels' next slab.
    const Slab* next_slabs;  // Those of the slice that follows.
  };

  // What a tile prefetches, a little at each step, since a burst would stall the arithmetic.
  struct Lookahead {
    const Slab* slabs;  // Of the tile that follows.
    Band weights;       // Its part of the band's next slab.
    int step_bytes;     // Of each panel of those.
  };

  static HWY_INLINE void AddSlice(const Slice& slice) {
    typename Product::Unpacked weights;
    weights.Load(slice.band, slice.strides);
    const int steps = slice.strides * Product::template Tile<kTile>::kStrideSteps;
    Lookahead ahead{
        .weights = slice.next_band,
        .step_bytes = CeilDiv(kSlabStrides * kStrideBytes, slice.tokens / kTile * steps)};
    for (int token = 0; token < slice.tokens; token += kTile) {
      const int next = token + kTile;
      ahead.slabs = next < slice.tokens ? slice.slabs + next : slice.next_slabs;
      const Totals totals =
          TotalsIn({slice.products[token], slice.products.stride}, slice.first_stride);
      AddTile(weights, steps, slice.slabs + token, totals, ahead);
      ahead.weights.first += steps * ahead.step_bytes;
    }
  }

  static HWY_NOINLINE void AddTile(const Product::Unpacked& weights, int64_t steps,
                                   const Slab* slabs, const Totals& totals,
                                   const Lookahead& ahead) {
    using Tile = Product::template Tile<kTile>;
    constexpr int kStepBytes = kTile * sizeof(Slab) / kSlabStrides / Tile::kStrideSteps;
    const auto* next_slabs = reinterpret_cast<const uint8_t*>(ahead.slabs);
    Tile tile;
    for (int64_t step = 0, offset = 0; step < steps; ++step) {
      PrefetchBytes<kStepBytes>(next_slabs + step * kStepBytes);
      const int64_t end = offset + ahead.step_bytes;
      do ahead.weights.Prefetch(offset);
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
