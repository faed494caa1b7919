#include "weights/packing.h"

#include <map>

#include "tests/support/random_weights.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

std::vector<uint8_t> Pack(const Tensor& tensor, const WeightLayout& layout) {
  std::vector<uint8_t> packed(layout.total_bytes(), 0xff);
  PackPanels(tensor, layout, 0, absl::MakeSpan(packed));
  return packed;
}

TEST(Packing, ChangesNoValueOfAnyFormInEitherOrder) {
  for (const std::string& name : AllFormNames()) {
    ASSERT_OK_AND_ASSIGN(const WeightForm form, ParseForm(name));
    const Tensor tensor = RandomTensor(form, 37, form.coded() ? 512 : 45, 1, 1);
    for (const WeightOrder order : {WeightOrder::kRuns, WeightOrder::kLanes}) {
      const WeightLayout layout(form, order, tensor.rows, tensor.columns);
      const std::vector<uint8_t> packed = Pack(tensor, layout);
      Tensor unpacked = tensor;
      unpacked.read_row = [&](int64_t row, UnpackedRow& out) {
        UnpackRow(layout, packed.data(), row, out);
      };
      EXPECT_EQ(Decode(unpacked), Decode(tensor)) << name;
    }
  }
}

TEST(Packing, TakesAsManyBytesAsGguf) {
  const std::map<std::string, int> gguf_block_bytes = {{"c8_z0_g32", 34},
                                                       {"c4_z8_g32", 18},
                                                       {"c4_z0_g32_min", 20},
                                                       {"c5_z16_g32", 22},
                                                       {"c4_z0_g32_s6_b256_min", 144},
                                                       {"c5_z0_g32_s6_b256_min", 176},
                                                       {"c5_z0_g32_min", 24},
                                                       {"c6_z32_g16_s8_b256", 210}};
  for (const auto& [name, bytes] : gguf_block_bytes) {
    EXPECT_EQ(BlockShape(ParseForm(name).value()).bytes, bytes) << name;
  }
}

TEST(Packing, PadsWithZeros) {
  const WeightLayout layout(kF32Form, WeightOrder::kRuns, 1, 1);
  std::vector<uint8_t> expected(kPanelRows * kDenseBlockSize * sizeof(float));
  expected[3] = 0x40;
  EXPECT_EQ(Pack(TensorFromValues({2}, 1, 1), layout), expected);
}

TEST(Form, RefusesUnknownNames) {
  EXPECT_THAT(ParseForm("q4"), FailsWith("not a weight form"));
  EXPECT_THAT(ParseForm("c3_z4_g32"), FailsWith("not supported"));
}

}  // namespace
}  // namespace llmc
