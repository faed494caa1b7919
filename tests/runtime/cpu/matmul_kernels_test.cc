#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "base/float16.h"
#include "runtime/cpu/forms.h"
#include "runtime/cpu/kernels/peak.h"
#include "tests/runtime/cpu/instruction_sets.h"
#include "tests/runtime/cpu/packed_matrix.h"
#include "tests/support/random_weights.h"

namespace llmc::cpu {
namespace {

constexpr int kPanels = 2 * kGroupPanels + 3;
constexpr int kRows = kPanels * kPanelRows;

std::vector<float> ExactProducts(const Tensor& tensor, const std::vector<float>& activations) {
  const std::vector<float> weights = Decode(tensor);
  const int64_t columns = tensor.columns;
  std::vector<float> products;
  for (const float* x = activations.data(); x != &*activations.end(); x += columns) {
    for (const float* w = weights.data(); w != &*weights.end(); w += columns) {
      double sum = 0;
      for (int k = 0; k < columns; ++k) sum += double{x[k]} * w[k];
      products.push_back(static_cast<float>(sum));
    }
  }
  return products;
}

std::vector<float> KernelProducts(const Tensor& tensor, const std::vector<float>& activations,
                                  int strip_panels = kGroupPanels) {
  PackedMatrix matrix(tensor, strip_panels);
  matrix.SetActivations(activations);
  return matrix.Multiply();
}

double RelativeError(const std::vector<float>& actual, const std::vector<float>& expected) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual[i] - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(error / norm);
}

// Laplace's distribution, which has the heavier tails of real activations.
std::vector<float> RandomActivations(int tokens, int columns) {
  std::mt19937 random(tokens);
  std::exponential_distribution<float> magnitude;
  std::vector<float> values(tokens * columns);
  std::ranges::generate(values, [&] { return magnitude(random) * (random() % 2 == 0 ? 1 : -1); });
  return values;
}

std::vector<float> RoundedToInt8(std::vector<float> values, int block_size) {
  for (size_t first = 0; first < values.size(); first += block_size) {
    const absl::Span<float> block(&values[first], block_size);
    float largest = 0;
    for (const float value : block) largest = std::max(largest, std::abs(value));
    for (float& value : block) value = std::round(value * 127 / largest) * largest / 127;
  }
  return values;
}

std::vector<float> RoundedToBf16(std::vector<float> values) {
  for (float& value : values) value = Bf16ToFloat(FloatToBf16(value));
  return values;
}

class MatmulKernelsTest : public testing::TestWithParam<std::string> {
 protected:
  const WeightForm form_ = ParseForm(GetParam()).value();
  // The last slab is part full, where the blocks allow it.
  const int columns_ = form_.block_size == kSlabColumns ? 512 : 544;
  const Tensor tensor_ = RandomTensor(form_, kRows, columns_, /*spread=*/0.05F, /*seed=*/1);
};

INSTANTIATE_TEST_SUITE_P(, MatmulKernelsTest, testing::ValuesIn(AllFormNames()),
                         [](const auto& info) { return info.param; });

TEST_P(MatmulKernelsTest, ExistForEveryFileFormat) { EXPECT_EQ(KernelFormOf(form_), form_); }

TEST_P(MatmulKernelsTest, AreAsAccurateAsTheirArithmeticAllows) {
  const std::vector<float> activations = RandomActivations(23, columns_);
  const std::vector<float> exact = ExactProducts(tensor_, activations);
  ForEachInstructionSet([&] {
    const std::vector<float> actual = KernelProducts(tensor_, activations);
    switch (ArithmeticOf(form_)) {
      case Arithmetic::kInt8: {
        const auto rounded = ExactProducts(tensor_, RoundedToInt8(activations, form_.block_size));
        EXPECT_LT(RelativeError(actual, exact), 1.01 * RelativeError(rounded, exact));
        break;
      }
      case Arithmetic::kBf16:
        EXPECT_LT(RelativeError(actual, ExactProducts(tensor_, RoundedToBf16(activations))), 1e-6);
        break;
      case Arithmetic::kF32:
        EXPECT_LT(RelativeError(actual, exact), 1e-6);
    }
  });
}

TEST_P(MatmulKernelsTest, AgreeWhateverTheNumberOfTokens) {
  const std::vector<float> activations = RandomActivations(kMaxStripTokens, columns_);
  ForEachInstructionSet([&] {
    const std::vector<float> all = KernelProducts(tensor_, activations);
    for (int tokens = 1; tokens <= 3 * kWholeTileTokens + 1; ++tokens) {
      const std::vector<float> some =
          KernelProducts(tensor_, {activations.begin(), activations.begin() + tokens * columns_});
      EXPECT_LT(RelativeError(all, some), 1e-6) << tokens << " tokens";
    }
  });
}

TEST_P(MatmulKernelsTest, AgreeWhateverTheWidthOfAStrip) {
  for (const int tokens : {1, 19}) {
    const std::vector<float> activations = RandomActivations(tokens, columns_);
    ForEachInstructionSet([&] {
      const std::vector<float> single = KernelProducts(tensor_, activations, /*strip_panels=*/1);
      for (int panels = 2; panels <= kPanels; ++panels) {
        EXPECT_EQ(KernelProducts(tensor_, activations, panels), single) << panels << " panels";
      }
    });
  }
}

TEST_P(MatmulKernelsTest, DoNotOverflowWhenEveryProductIsTheLargest) {
  Tensor largest = tensor_;
  largest.read_row = [&](int64_t row, UnpackedRow& out) {
    tensor_.read_row(row, out);
    std::ranges::fill(out.codes, std::min((1 << form_.code_bits) - 1, 127));
    std::ranges::fill(out.group_scales, std::min((1 << form_.group_scale_bits) - 1, 127));
  };
  // Tokens that are all positive, all negative, and of both signs.
  std::vector<float> activations;
  for (int token = 0; token < 2 * kWholeTileTokens; ++token) {
    for (int k = 0; k < columns_; ++k) {
      activations.push_back(token % 3 == 0 || (token % 3 == 2 && k % 5 != 0) ? 3 : -3);
    }
  }
  for (const int tokens : {1, 3, 2 * kWholeTileTokens}) {
    const std::vector<float> some(activations.begin(), activations.begin() + tokens * columns_);
    const std::vector<float> exact = ExactProducts(largest, some);
    ForEachInstructionSet(
        [&] { EXPECT_LT(RelativeError(KernelProducts(largest, some), exact), 0.02); });
  }
}

TEST_P(MatmulKernelsTest, KeepInfiniteActivationsVisible) {
  std::vector<float> activations = RandomActivations(1, columns_);
  activations[40] = INFINITY;
  ForEachInstructionSet(
      [&] { EXPECT_FALSE(std::isfinite(KernelProducts(tensor_, activations)[0])); });
}

}  // namespace
}  // namespace llmc::cpu
