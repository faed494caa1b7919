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
#include "runtime/cpu/kernels/one_token-inl.h"
#include "runtime/cpu/kernels/slab_scaled_product-inl.h"
#include "runtime/cpu/kernels/stride_scaled_product-inl.h"
#include "runtime/cpu/kernels/strip-inl.h"

HWY_BEFORE_NAMESPACE();
namespace llmc::cpu::HWY_NAMESPACE {
namespace {

template <WeightForm kForm, int kVectors>
using ProductOf = std::conditional_t<
    !kForm.coded(), DenseProduct<kForm, kVectors>,
    std::conditional_t<kForm.block_size == kSlabColumns, SlabScaledProduct<kForm, kVectors>,
                       StrideScaledProduct<kForm, kVectors>>>;

template <WeightForm kForm>
using StripKernelsOf = StripKernels<kForm, ProductOf<kForm, kBandVectors>>;

template <WeightForm kForm>
void Multiply(const Strip& strip, const Activations& activations, Rows<float> products) {
  if (activations.tokens == 1) {
    return MultiplyOneToken<kForm, ProductOf<kForm, kPanelVectors>>(strip, activations,
                                                                    products[0]);
  }
  StripKernelsOf<kForm>::Multiply(strip, activations, products);
}

template <WeightForm kForm>
constexpr MatmulKernels KernelsOf() {
  return {StripKernelsOf<kForm>::StoreRow, Multiply<kForm>};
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
