#include "compiler/weight_precision.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "base/float16.h"
#include "base/status.h"
#include "ir/region.h"

namespace llmc {
namespace {

// In a matrix with no value above this, typical values would be f16 subnormals and lose bits.
constexpr float kSmallestF16Range = 0x1p-10F;

float LargestMagnitude(const Tensor& tensor) {
  UnpackedRow unpacked(tensor.form, tensor.columns);
  std::vector<float> values(tensor.columns);
  int32_t largest = 0;  // Magnitudes order as their bits do, and integers vectorize.
  for (int64_t row = 0; row < tensor.rows; ++row) {
    tensor.read_row(row, unpacked);
    DecodeRow(tensor.form, unpacked, absl::MakeSpan(values));
    for (const float value : values) {
      largest = std::max(largest, std::bit_cast<int32_t>(value) & INT32_MAX);
    }
  }
  return std::bit_cast<float>(largest);
}

WeightForm NarrowForm(const Tensor& tensor) {
  const float largest = LargestMagnitude(tensor);
  return largest >= kSmallestF16Range && largest <= kMaxF16 ? kF16Form : kBf16Form;
}

}  // namespace

absl::Status SetWeightPrecision(const std::optional<WeightForm>& form, ir::Graph& graph,
                                ir::WeightTable& weights) {
  const std::vector<std::vector<ir::NodeId>> users = ir::Users(graph);
  const auto is_matmul = [&](ir::NodeId id) { return graph[id].op == ir::Op::kMatmul; };
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    ir::Node& node = graph.nodes[id];
    if (!ir::IsMatrix(node.type) || node.type.form == form) continue;
    Tensor& tensor = weights.at(node.name);
    if (!form && (tensor.form != kF32Form || absl::c_none_of(users[id], is_matmul))) continue;
    if (form == kF16Form && LargestMagnitude(tensor) > kMaxF16) {
      return Invalid(node.name, " has values too large for f16; use --weights bf16 or f32");
    }
    node.type.form = form ? *form : NarrowForm(tensor);
    tensor = ConvertTo(node.type.form, std::move(tensor));
  }
  return absl::OkStatus();
}

}  // namespace llmc
