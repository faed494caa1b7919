#include "ir/op.h"

#include <algorithm>
#include <array>

namespace llmc::ir {
namespace {

using enum OpClass;

constexpr auto kOps = std::to_array<OpInfo>({
    {Op::kTokenIds, "token_ids", kSource, 0},
    {Op::kPositions, "positions", kSource, 0},
    {Op::kOutputRows, "output_rows", kSource, 0},
    {Op::kWeight, "weight", kSource, 0},
    {Op::kCache, "cache", kSource, 0},
    {Op::kConstant, "constant", kSource, 0, "value"},
    {Op::kAdd, "add", kElementwise, 2},
    {Op::kMul, "mul", kElementwise, 2},
    {Op::kSilu, "silu", kElementwise, 1},
    {Op::kGeluTanh, "gelu_tanh", kElementwise, 1},
    {Op::kRope, "rope", kElementwise, 2},
    {Op::kCausalMask, "causal_mask", kElementwise, 2},
    {Op::kCacheWrite, "cache_write", kElementwise, 2},
    {Op::kLookup, "lookup", kAnchor, 2},
    {Op::kSelectRows, "select_rows", kAnchor, 2},
    {Op::kRotation, "rotation", kAnchor, 2},
    {Op::kMatmul, "matmul", kAnchor, 2},
    {Op::kRmsNorm, "rms_norm", kAnchor, 2, "epsilon"},
    {Op::kLayerNorm, "layer_norm", kAnchor, 3, "epsilon"},
    {Op::kScores, "scores", kAnchor, 2, "head_size"},
    {Op::kSoftmax, "softmax", kAnchor, 1},
    {Op::kMix, "mix", kAnchor, 2, "head_size"},
});
static_assert(std::ranges::is_sorted(kOps, {}, &OpInfo::op) &&
              static_cast<size_t>(kOps.back().op) == kOps.size() - 1);

}  // namespace

const OpInfo& Info(Op op) { return kOps[static_cast<size_t>(op)]; }

std::optional<Op> FindOp(std::string_view name) {
  const auto* found = std::ranges::find(kOps, name, &OpInfo::name);
  return found == kOps.end() ? std::nullopt : std::optional(found->op);
}

}  // namespace llmc::ir
