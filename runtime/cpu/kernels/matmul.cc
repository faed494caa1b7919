#include "runtime/cpu/kernels/matmul.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/cpu/forms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/matmul.cc"
#include "hwy/foreach_target.h"
// These must follow it.
#include "runtime/cpu/kernels/dense_product-inl.h"
#include "runtime/cpu/kernels/slab_scaled_product-inl.h"
#include "runtime/cpu/kernels/stride_scaled_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

// Walks over the slabs of a strip, and leaves the arithmetic to the form's product, which has:
//   StoreSlab   to turn floats into its Slab of activations;
//   AddStreams  to add one token's products with a slab of each of several panels;
//   Unpack      to decode a slab of a panel into its Unpacked;
//   AddTile     to add the products of that with at most kTileTokens tokens.
template <WeightForm kForm>
class StripKernels {
 public:
  static void StoreRow(const float* row, int token, const Activations& activations) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    for (int stride = 0; stride < strides; stride += kSlabStrides) {
      Product::StoreSlab(row + stride * kStrideColumns, std::min(kSlabStrides, strides - stride),
                         *SlabAt(activations, stride, token));
    }
  }

  static void Multiply(const Strip& strip, const Activations& activations, float* products) {
    for (int token = 0; token < strip.tokens; ++token) {
      for (int row = 0; row < strip.panels * kPanelRows; row += kLanes) {
        hn::Store(hn::Zero(kF32), kF32, products + token * kProductStride + row);
      }
    }
    if (strip.tokens == 1) return Stream(strip, activations, products);
    UnpackAndShare(strip, activations, products);
  }

 private:
  using Product =
      std::conditional_t<!kForm.coded(), DenseProduct<kForm>,
                         std::conditional_t<kForm.block_size == kSlabColumns,
                                            SlabScaledProduct<kForm>, StrideScaledProduct<kForm>>>;
  using Slab = Product::Slab;
  static constexpr int64_t kStrideBytes = kPanelStrideBytes<kForm>;

  static Slab* SlabAt(const Activations& activations, int stride, int token) {
    return static_cast<Slab*>(activations.slabs) + stride / kSlabStrides * activations.tokens +
           token;
  }

  static const uint8_t* WeightsAt(const Strip& strip, int64_t panel, int strides, int stride) {
    return strip.matrix + ((strip.first_panel + panel) * strides + stride) * kStrideBytes;
  }

  // One token decodes the weights in registers. Each stream takes a consecutive part of the strip.
  static void Stream(const Strip& strip, const Activations& activations, float* products) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    const int stream_panels = CeilDiv(strip.panels, kMaxStreams);
    for (int first = 0; first < stream_panels; ++first) {
      for (int stride = 0; stride < strides; stride += kSlabStrides) {
        Streams streams{};
        for (int panel = first; panel < strip.panels; panel += stream_panels, ++streams.count) {
          streams.weights[streams.count] = WeightsAt(strip, panel, strides, stride);
          streams.products[streams.count] = products + panel * kPanelRows;
        }
        Product::AddStreams(streams, std::min(kSlabStrides, strides - stride),
                            SlabAt(activations, stride, strip.first_token));
      }
    }
  }

  // Several tokens share each slab of a panel once it is unpacked into the first-level cache, and
  // the panels share each slab of the activations from the second.
  static void UnpackAndShare(const Strip& strip, const Activations& activations, float* products) {
    const int strides = CeilDiv(activations.columns, kStrideColumns);
    typename Product::Unpacked unpacked;
    for (int stride = 0; stride < strides; stride += kSlabStrides) {
      const int count = std::min(kSlabStrides, strides - stride);
      for (int panel = 0; panel < strip.panels; ++panel) {
        const uint8_t* weights = WeightsAt(strip, panel, strides, stride);
        // After a panel's last slab comes the same panel of the next strip.
        const uint8_t* next = stride + count < strides
                                  ? weights + count * kStrideBytes
                                  : WeightsAt(strip, panel + strip.panels, strides, 0);
        Product::Unpack(weights, count, unpacked);
        AddTiles(unpacked, count, SlabAt(activations, stride, strip.first_token), strip.tokens,
                 next, products + panel * kPanelRows);
      }
    }
  }

  // Meanwhile prefetches a slab of weights from `next`, a little for each tile.
  static void AddTiles(const Product::Unpacked& unpacked, int strides, const Slab* slabs,
                       int tokens, const uint8_t* next, float* products) {
    constexpr int kSlabLines = CeilDiv(kSlabStrides * kStrideBytes, kCacheLine);
    const int lines_per_token = CeilDiv(kSlabLines, tokens);
    ForEachTile<Product::kTileTokens>(0, tokens, [&](int token, auto size) HWY_ATTR {
      const int end = std::min((token + size) * lines_per_token, kSlabLines);
      for (int line = token * lines_per_token; line < end; ++line) {
        hwy::Prefetch(next + line * kCacheLine);
      }
      Product::template AddTile<size>(unpacked, strides, slabs + token,
                                      products + token * kProductStride);
    });
  }
};

template <size_t... kIndex>
constexpr auto MakeKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{MatmulKernels{StripKernels<kForms[kIndex]>::StoreRow,
                                  StripKernels<kForms[kIndex]>::Multiply}...};
}

const MatmulKernels* AllMatmulKernels() {
  static constexpr auto kKernels = MakeKernels(std::make_index_sequence<kForms.size()>());
  return kKernels.data();
}

}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace llmc::cpu {

HWY_EXPORT(AllMatmulKernels);

const MatmulKernels& MatmulKernelsFor(const WeightForm& form) {
  return HWY_DYNAMIC_DISPATCH(AllMatmulKernels)()[std::ranges::find(kForms, form) - kForms.begin()];
}

}  // namespace llmc::cpu
#endif
