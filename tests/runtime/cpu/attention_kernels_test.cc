#include <algorithm>
#include <cmath>
#include <random>
#include <tuple>
#include <vector>

#include "base/float16.h"
#include "runtime/cpu/kernels/attention.h"
#include "tests/runtime/cpu/instruction_sets.h"

namespace llmc::cpu {
namespace {

// Queries that attend to the first positions of one page. The rest of it is stale, and huge.
class AttentionKernelsTest : public testing::TestWithParam<std::tuple<int, int, int>> {
 protected:
  AttentionKernelsTest() {
    std::mt19937 random;
    std::normal_distribution<float> normal;
    for (float& query : queries_) query = normal(random) / std::sqrt(size_);
    for (int position = 0; position < positions_; ++position) {
      for (int i = 0; i < size_; ++i) {
        // As in real models, one dimension dwarfs the others.
        const float offset = i == 3 ? 20 : 0;
        keys_[i * kPageTokens + position] = FloatToF16(normal(random) + offset);
        values_[position * size_ + i] = FloatToF16(normal(random));
      }
    }
  }

  std::vector<float> Attend() const {
    const AttentionKernels& kernels = GetAttentionKernels();
    const std::vector<int> visible(count_, positions_);
    std::vector<PageScores> scores(count_);
    std::vector<SoftmaxState> states(count_);
    std::vector<float> outputs(queries_.size());
    kernels.score(queries_.data(), count_, {keys_.data(), size_, positions_}, scores.data());
    kernels.weigh(scores.data(), visible.data(), count_, size_, states.data(), outputs.data());
    kernels.mix(scores.data(), count_, {values_.data(), size_, positions_}, outputs.data());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] /= states[i / size_].sum;
    return outputs;
  }

  std::vector<double> ExactOutput(int query) const {
    std::vector<double> output(size_);
    double total = 0;
    for (int position = 0; position < positions_; ++position) {
      double score = 0;
      for (int i = 0; i < size_; ++i) {
        score +=
            double{queries_[query * size_ + i]} * F16ToFloat(keys_[i * kPageTokens + position]);
      }
      total += std::exp(score);
      for (int i = 0; i < size_; ++i) {
        output[i] += std::exp(score) * F16ToFloat(values_[position * size_ + i]);
      }
    }
    for (double& value : output) value /= total;
    return output;
  }

  const int count_ = std::get<0>(GetParam());
  const int size_ = std::get<1>(GetParam());
  const int positions_ = std::get<2>(GetParam());
  std::vector<float> queries_ = std::vector<float>(count_ * size_);
  std::vector<uint16_t> keys_ = std::vector(size_ * kPageTokens, FloatToF16(kMaxF16));
  std::vector<uint16_t> values_ = keys_;
};

INSTANTIATE_TEST_SUITE_P(, AttentionKernelsTest,
                         testing::Values(std::tuple(1, 64, 64), std::tuple(5, 8, 1),
                                         std::tuple(16, 32, 1), std::tuple(37, 24, 33),
                                         std::tuple(37, 96, 7), std::tuple(23, 160, 41),
                                         std::tuple(kMaxQueries, 64, 64),
                                         std::tuple(kMaxQueries, 256, 63)));

TEST_P(AttentionKernelsTest, LoseLessThanAnF16Would) {
  ForEachInstructionSet([&] {
    const std::vector<float> outputs = Attend();
    double error = 0;
    double norm = 0;
    for (int query = 0; query < count_; ++query) {
      const std::vector<double> exact = ExactOutput(query);
      for (int i = 0; i < size_; ++i) {
        error += std::pow(outputs[query * size_ + i] - exact[i], 2);
        norm += std::pow(exact[i], 2);
      }
    }
    EXPECT_LT(std::sqrt(error / norm), 0x1p-11);
  });
}

TEST_P(AttentionKernelsTest, KeepAnOverflowVisible) {
  queries_[0] = NAN;
  ForEachInstructionSet([&] { EXPECT_TRUE(std::isnan(Attend().front())); });
  keys_[0] = FloatToF16(NAN);
  ForEachInstructionSet([&] { EXPECT_TRUE(std::isnan(Attend().back())); });
}

}  // namespace
}  // namespace llmc::cpu
