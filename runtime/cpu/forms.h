// The weight forms that the CPU's kernels are instantiated for, and the activations that each
// meets.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/arithmetic.h"
#include "weights/form.h"

namespace llmc::cpu {

// Code bits, zero point, group scale bits, group size, block size, and whether there is a minimum.
inline constexpr auto kForms = std::to_array<WeightForm>({
    kF32Form,
    kF16Form,
    kBf16Form,
    {Encoding::kCodes, 8, 0, 0, 32, 32, false},
    {Encoding::kCodes, 4, 8, 0, 32, 32, false},
    {Encoding::kCodes, 4, 0, 0, 32, 32, true},
    {Encoding::kCodes, 5, 16, 0, 32, 32, false},
    {Encoding::kCodes, 5, 0, 0, 32, 32, true},
    {Encoding::kCodes, 4, 0, 6, 32, 256, true},
    {Encoding::kCodes, 5, 0, 6, 32, 256, true},
    {Encoding::kCodes, 6, 32, 8, 16, 256, false},
});

// The form whose kernels multiply weights of `form`. One that is not listed is decoded to f32 at
// every step, which is right but slow, so each file format's form belongs in the list.
constexpr WeightForm KernelFormOf(const WeightForm& form) {
  return std::ranges::find(kForms, form) != kForms.end() ? form : kF32Form;
}

// Activations are cut into slabs of this many columns and stored as [slab][token], so that the
// tokens which meet one piece of a weight panel are contiguous. A row's last slab may be part full.
inline constexpr int kSlabColumns = 256;

// Kernels take a slab in strides of this many columns: a small block, or one or two groups.
inline constexpr int kStrideColumns = 32;
inline constexpr int kSlabStrides = kSlabColumns / kStrideColumns;

// For weights whose blocks are one stride.
struct StrideScaledSlab {
  int8_t codes[kSlabColumns];
  float scales[kSlabStrides];
  // Minus the sum of a stride's values, times the weights' zero point if they have one.
  float offsets[kSlabStrides];
};

// For 8-bit weights where pairs of products are summed in 16 bits: see SumBytes.
struct FinelyScaledSlab : StrideScaledSlab {
  // Columns 8i + {0, 1, 4, 5} are also multiplied by [2i], and 8i + {2, 3, 6, 7} by [2i + 1].
  int16_t multipliers[kSlabColumns / 4];
};

// For weights whose blocks are one slab.
struct SlabScaledSlab {
  int8_t codes[kSlabColumns];
  // The sum of each group's codes. Every four are in the order 0, 2, 1, 3, which pairs them as the
  // even and the odd bytes of a word of group scales.
  int16_t group_sums[kSlabColumns / 16];
  float scale;
};

// The same with a small integer scale for each group of 16, so that an outlier coarsens only its
// own group. It is for the forms of output layers, whose inputs have the worst outliers.
struct GroupScaledSlab : SlabScaledSlab {
  // Each is one 32-bit value or two 16-bit ones, to match the sums. group_sums include them.
  int32_t multipliers[kSlabColumns / 16];
};

// For 4-bit weights: see winograd-inl.h.
template <class Plain>
struct WinogradSlab : Plain {
  int32_t token_terms[kSlabStrides];  // Negated.
};

constexpr uint64_t SlabBytes(const WeightForm& form) {
  if (!form.coded()) return kSlabColumns * sizeof(float);
  if (form.block_size == kSlabColumns) {
    return form.group_size == 16 ? sizeof(GroupScaledSlab) : sizeof(WinogradSlab<SlabScaledSlab>);
  }
  return form.code_bits == 8 ? sizeof(FinelyScaledSlab) : sizeof(WinogradSlab<StrideScaledSlab>);
}

// Room for one row of activations, whatever the instruction set.
constexpr uint64_t SlabRowBytes(const WeightForm& form, int columns) {
  return SlabBytes(form) * CeilDiv(columns, kSlabColumns);
}

}  // namespace llmc::cpu
