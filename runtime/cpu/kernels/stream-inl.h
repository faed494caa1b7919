// Multiplies a few tokens by a strip. Memory sets their pace, and is fastest as a single stream, so
// this takes a panel at a time and decodes it in registers. matmul.cc describes a product.
#if defined(LLMC_RUNTIME_CPU_KERNELS_STREAM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef LLMC_RUNTIME_CPU_KERNELS_STREAM_INL_H
#undef LLMC_RUNTIME_CPU_KERNELS_STREAM_INL_H
#else
#define LLMC_RUNTIME_CPU_KERNELS_STREAM_INL_H
#endif

#include <algorithm>

#include "runtime/cpu/kernels/band-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {

// Takes the strip's first kTokens tokens.
template <WeightForm kForm, class Product, int kTokens>
HWY_NOINLINE void Stream(const Strip& strip, const Activations& activations, Rows<float> products) {
  // Far enough to cover memory's latency, and near enough to stay in the first-level cache.
  constexpr int kAheadBytes = 8 << 10;
  using Tile = Product::template Tile<kTokens>;
  constexpr int kStepBytes = kPanelStrideBytes<kForm> / Tile::kStrideSteps;
  const int strides = CeilDiv(activations.columns, kStrideColumns);
  const uint8_t* end = strip.weights + int64_t{strip.panels} * strides * kPanelStrideBytes<kForm>;
  Band band{strip.weights, 0};
  for (int panel = 0; panel < strip.panels; ++panel) {
    const auto* slab = SlabAt<typename Product::Slab>(activations, 0, strip.first_token);
    for (int stride = 0; stride < strides; stride += kSlabStrides, slab += activations.tokens) {
      const int slab_strides = std::min(kSlabStrides, strides - stride);
      const uint8_t* ahead = band.first + kAheadBytes;
      if (ahead >= end) ahead = strip.upcoming + (ahead - end);
      typename Product::Packed weights;
      weights.Load(band, slab_strides);
      Tile tile;
      for (int64_t step = 0; step < slab_strides * Tile::kStrideSteps; ++step) {
        PrefetchBytes<kStepBytes>(ahead + step * kStepBytes);
        tile.AddStep(weights, slab, step);
      }
      tile.Finish(weights, slab,
                  TotalsIn({products.data + panel * kPanelRows, products.stride}, stride));
      band.first += slab_strides * kPanelStrideBytes<kForm>;
    }
  }
}

}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
