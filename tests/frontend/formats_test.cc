#include "frontend/formats.h"

#include "frontend/description.h"
#include "frontend/gguf/gguf_file.h"
#include "tests/frontend/fixtures.h"
#include "tests/support/status.h"
#include "weights/packing.h"

namespace llmc {
namespace {

StoredTensor Sample(const std::string& name) {
  return KeyByName(ReadGguf(DataPath("formats.gguf")).value().tensors).value().at(name);
}

Tensor PackedAndReadBack(const Tensor& tensor, WeightOrder order) {
  const WeightLayout layout(tensor.form, order, tensor.rows, tensor.columns);
  std::vector<uint8_t> packed(layout.total_bytes());
  PackPanels(tensor, layout, 0, absl::MakeSpan(packed));
  return {tensor.form, tensor.rows, tensor.columns,
          [=](int64_t row, UnpackedRow& out) { UnpackRow(layout, packed.data(), row, out); }};
}

class EveryFormat : public testing::TestWithParam<std::string> {
 protected:
  Tensor tensor_ = View(Sample(GetParam())).value();
  std::vector<float> gguf_py_values_ = Decode(View(Sample(GetParam() + ".values")).value());
};

INSTANTIATE_TEST_SUITE_P(, EveryFormat,
                         testing::Values("F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0",
                                         "Q5_1", "Q4_K", "Q5_K", "Q6_K"),
                         [](const auto& info) { return info.param; });

TEST_P(EveryFormat, DecodesExactlyAsGgufPy) {
  EXPECT_OK(CheckForm(tensor_.form));
  EXPECT_EQ(Decode(tensor_), gguf_py_values_);
}

TEST_P(EveryFormat, KeepsItsValuesWhenPacked) {
  EXPECT_EQ(Decode(PackedAndReadBack(tensor_, WeightOrder::kRuns)), gguf_py_values_);
  EXPECT_EQ(Decode(PackedAndReadBack(tensor_, WeightOrder::kLanes)), gguf_py_values_);
}

TEST_P(EveryFormat, PacksIntoNoMoreBytesThanTheFile) {
  const Format& format = *FindFormat(GetParam());
  const BlockShape packed(format.form);
  EXPECT_EQ(packed.bytes, packed.size / format.block_size() * format.block_bytes);
}

TEST(View, RefusesAnotherTypeByName) {
  EXPECT_THAT(View(Sample("IQ4_NL")), FailsWith("the tensor IQ4_NL has the type IQ4_NL"));
}

TEST(View, RefusesRowsOfPartBlocks) {
  StoredTensor stored = Sample("Q4_K");
  stored.shape[1] = 300;
  EXPECT_THAT(View(stored), FailsWith("not whole Q4_K blocks"));
}

TEST(TransposedView, ReadsColumnsOfSeveralMatricesInAnyOrder) {
  std::vector<std::pair<Tensor, std::vector<float>>> matrices;
  for (const std::string name : {"F32", "F16", "BF16"}) {
    matrices.emplace_back(TransposedView(Sample(name)).value(),
                          Decode(View(Sample(name + ".values")).value()));
  }
  for (const int64_t column : {44, 0, 1, 17, 32}) {
    for (const auto& [transposed, values] : matrices) {
      std::vector<float> expected;
      for (size_t i = column; i < values.size(); i += transposed.rows)
        expected.push_back(values[i]);
      EXPECT_EQ(Decode(SelectRows(transposed, 1, [=](int64_t) { return column; })), expected);
    }
  }
}

}  // namespace
}  // namespace llmc
