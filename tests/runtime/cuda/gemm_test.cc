#include "runtime/cuda/gemm.h"

#include "tests/runtime/cuda/bare_context.h"
#include "tests/runtime/cuda/on_stand_in.h"

namespace llmc {
namespace {

using testing::FloatNear;
using testing::Pointwise;

class GemmTest : public OnStandIn {
 protected:
  static constexpr int kDepth = 32;
  static constexpr int kOutputs = 16;

  // Returns the first three columns of two rows, where input[r] · weights[n] is r + 1 if n is 0 and
  // otherwise 0. `one` and `two` are in the encoding.
  template <typename T>
  std::vector<float> Multiply(Encoding encoding, T one, T two, GemmEpilogue epilogue) {
    std::vector<T> input(2 * kDepth), weights(kOutputs * kDepth);
    input[5] = weights[5] = one;
    input[kDepth + 5] = two;
    std::vector<float> bias = {-0.5, 1, -2};
    bias.resize(kOutputs);

    BareContext gpu;
    const CUdeviceptr output = gpu.Write(std::vector<float>(2 * kOutputs));
    const auto gemm = Gemm::Create(gpu.driver).value();
    const GemmCall call{.encoding = static_cast<uint8_t>(encoding),
                        .depth = kDepth,
                        .width = kOutputs,
                        .epilogue = epilogue};
    EXPECT_OK(gemm->Enqueue(call, 2,
                            {gpu.Write(input), gpu.Write(weights), output, gpu.Write(bias)},
                            gpu.stream.get()));
    const std::vector<float> all = gpu.Read<float>(output, 2 * kOutputs);
    return {all[0], all[1], all[2], all[kOutputs], all[kOutputs + 1], all[kOutputs + 2]};
  }

  void ExpectInEachEncoding(GemmEpilogue epilogue, const std::vector<float>& expected) {
    const auto matches = Pointwise(FloatNear(1e-6), expected);
    EXPECT_THAT(Multiply<float>(Encoding::kF32, 1, 2, epilogue), matches);
    EXPECT_THAT(Multiply<uint16_t>(Encoding::kBf16, 0x3f80, 0x4000, epilogue), matches);
    EXPECT_THAT(Multiply<uint16_t>(Encoding::kF16, 0x3c00, 0x4000, epilogue), matches);
  }
};

TEST_F(GemmTest, AddsTheBiasToEachRow) {
  ExpectInEachEncoding(GemmEpilogue::kNone, {1, 0, 0, 2, 0, 0});
  ExpectInEachEncoding(GemmEpilogue::kBias, {0.5, 1, -2, 1.5, 1, -2});
}

TEST_F(GemmTest, AppliesGeluAfterTheBias) {
  // From PyTorch's gelu(approximate="tanh").
  ExpectInEachEncoding(GemmEpilogue::kBiasGelu,
                       {0.3457140, 0.8411920, -0.0454023, 1.3995716, 0.8411920, -0.0454023});
}

}  // namespace
}  // namespace llmc
