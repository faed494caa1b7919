#include "tests/support/random_weights.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/float16.h"

namespace llmc {
namespace {

void FillFields(std::vector<int8_t>& fields, int bits, std::mt19937& random) {
  std::ranges::generate(fields, [&] { return static_cast<int8_t>(random() % (1U << bits)); });
}

void FillHalves(std::vector<uint16_t>& halves, float typical, std::mt19937& random) {
  std::uniform_real_distribution<float> factor(0.5F, 1.5F);
  std::ranges::generate(halves, [&] { return FloatToF16(typical * factor(random)); });
}

}  // namespace

std::vector<std::string> AllFormNames() {
  return {"f32",
          "f16",
          "bf16",
          "c8_z0_g32",
          "c4_z8_g32",
          "c4_z0_g32_min",
          "c5_z16_g32",
          "c5_z0_g32_min",
          "c4_z0_g32_s6_b256_min",
          "c5_z0_g32_s6_b256_min",
          "c6_z32_g16_s8_b256"};
}

Tensor RandomTensor(const WeightForm& form, int64_t rows, int64_t columns, float spread,
                    uint32_t seed) {
  if (!form.coded()) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal(0, spread);
    std::vector<float> values(rows * columns);
    std::ranges::generate(values, [&] { return normal(random); });
    return ConvertTo(form, TensorFromValues(std::move(values), rows, columns));
  }
  return {form, rows, columns, [=](int64_t row, UnpackedRow& out) {
            std::mt19937 random(seed * 1000003U + row);
            FillFields(out.codes, form.code_bits, random);
            FillFields(out.group_scales, form.group_scale_bits, random);
            FillFields(out.group_mins, form.group_scale_bits, random);
            const float typical_group_scale = std::max(1, (1 << form.group_scale_bits) / 3);
            const float half_range = 1.7F * spread / typical_group_scale;
            FillHalves(out.block_scales, 2 * half_range / (1 << form.code_bits), random);
            FillHalves(out.block_mins, half_range, random);
          }};
}

}  // namespace llmc
