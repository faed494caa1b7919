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
#include "runtime/cpu/kernels/share-inl.h"
#include "runtime/cpu/kernels/slab_scaled_product-inl.h"
#include "runtime/cpu/kernels/stream-inl.h"
#include "runtime/cpu/kernels/stride_scaled_product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

// A product does the arithmetic for kVectors vectors of rows. It has:
//   Slab, StoreSlab  one token's activations, and how floats become those;
//   Packed           a slab of weights, read where it lies by up to kTileTokens tokens;
//   Unpacked         the same, decoded for many tiles of kSharedTileTokens to share;
//   Tile<n>          the sums of n tokens. It takes each stride in kStrideSteps steps, and
//                    has added a slab to their totals once it is finished.
template <WeightForm kForm, int kVectors>
using ProductOf = std::conditional_t<
    !kForm.coded(), DenseProduct<kForm, kVectors>,
    std::conditional_t<kForm.block_size == kSlabColumns, SlabScaledProduct<kForm, kVectors>,
                       StrideScaledProduct<kForm, kVectors>>>;

template <WeightForm kForm>
void StoreRow(const float* row, int token, const Activations& activations) {
  using Product = ProductOf<kForm, kBandVectors>;
  static_assert(sizeof(typename Product::Slab) <= SlabBytes(kForm));
  const int strides = CeilDiv(activations.columns, kStrideColumns);
  for (int stride = 0; stride < strides; stride += kSlabStrides) {
    Product::StoreSlab(row + stride * kStrideColumns, std::min(kSlabStrides, strides - stride),
                       *SlabAt<typename Product::Slab>(activations, stride, token));
  }
}

template <WeightForm kForm>
void Multiply(const Strip& strip, const Activations& activations, Rows<float> products) {
  using Streamed = ProductOf<kForm, kPanelVectors>;
  using Shared = ProductOf<kForm, kBandVectors>;
  // A strip that is read more than once goes in groups, which stay cached.
  const bool is_one_tile = strip.tokens <= Streamed::kTileTokens;
  const int group_panels = is_one_tile ? strip.panels : kGroupPanels;
  const bool shares =
      !is_one_tile && strip.tokens >= std::min(2 * Shared::kSharedTileTokens, kWholeTileTokens);
  const int shared = shares ? strip.tokens - strip.tokens % Shared::kSharedTileTokens : 0;
  const int64_t panel_bytes =
      int64_t{CeilDiv(activations.columns, kStrideColumns)} * kPanelStrideBytes<kForm>;
  for (int first = 0; first < strip.panels; first += group_panels) {
    Strip group{strip.weights + first * panel_bytes, std::min(group_panels, strip.panels - first),
                strip.first_token, shared, strip.upcoming};
    if (first + group_panels < strip.panels)
      group.upcoming = group.weights + group_panels * panel_bytes;
    float* own = products.data + first * kPanelRows;
    if (shares) Share<kForm, Shared>::Multiply(group, activations, {own, products.stride});
    ForEachTile<Streamed::kTileTokens>(shared, strip.tokens, [&](int token, auto size) HWY_ATTR {
      group.first_token = strip.first_token + token;
      Stream<kForm, Streamed, size>(group, activations,
                                    {own + token * products.stride, products.stride});
    });
  }
}

template <WeightForm kForm>
constexpr MatmulKernels KernelsOf() {
  return {StoreRow<kForm>, Multiply<kForm>};
}

template <size_t... kIndex>
constexpr auto MakeKernels(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{KernelsOf<kForms[kIndex]>()...};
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
