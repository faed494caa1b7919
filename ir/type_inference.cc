#include "ir/type_inference.h"

#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"

namespace llmc::ir {
namespace {

constexpr Dim kMaxDim = Dim{1} << 24;

bool IsSize(Dim dim) { return dim > 0 && dim <= kMaxDim; }
bool IsRows(const Type& type) { return type.kind == Kind::kFloat && type.rank() == 2; }
bool IsTokenRows(const Type& type) { return IsRows(type) && type.shape[0] == kTokens; }
bool IsScores(const Type& type) { return type.kind == Kind::kFloat && type.rank() == 3; }
Dim Width(const Type& type) { return type.shape.back(); }
Type Floats(Shape shape) { return {Kind::kFloat, std::move(shape)}; }
std::optional<Type> If(bool valid, const Type& type) {
  return valid ? std::optional(type) : std::nullopt;
}

bool IsVectorAlong(const Type& vector, const Type& rows) {
  return IsVector(vector) && IsRows(rows) && Width(vector) == Width(rows);
}

bool IsValidWeight(const Type& type) {
  if (IsVector(type)) return type.form == kF32Form && IsSize(Width(type));
  return IsMatrix(type) && IsSize(type.shape[0]) && IsSize(Width(type)) &&
         CheckForm(type.form).ok() &&
         (!type.form.coded() || Width(type) % type.form.block_size == 0);
}

// Whether each of the cache's heads serves a whole number of query heads.
bool HeadsFit(const Type& cache, Dim head_size, Dim query_heads) {
  return cache.kind == Kind::kCache && Width(cache) % head_size == 0 &&
         query_heads % (Width(cache) / head_size) == 0;
}

std::optional<Type> SourceType(const Node& node) {
  const Type& declared = node.type;
  switch (node.op) {
    case Op::kTokenIds:
    case Op::kPositions:
      return Type{Kind::kIndex, {kTokens}};
    case Op::kOutputRows:
      return Type{Kind::kIndex, {kOutputs}};
    case Op::kWeight:
      return If(IsValidWeight(declared), declared);
    case Op::kCache:
      return If(declared.kind == Kind::kCache && declared.rank() == 2 &&
                    declared.shape[0] == kContext && IsSize(Width(declared)),
                declared);
    default:
      return Floats({});
  }
}

std::optional<Type> AttentionType(const Node& node, const Type& x, const Type& cache) {
  if (node.attribute < 1 || node.attribute > kMaxDim) return std::nullopt;
  const Dim head_size = static_cast<Dim>(node.attribute);
  if (head_size != node.attribute) return std::nullopt;
  if (node.op == Op::kScores) {
    if (!IsTokenRows(x) || Width(x) % head_size != 0) return std::nullopt;
    const Dim heads = Width(x) / head_size;
    return If(HeadsFit(cache, head_size, heads), Floats({kTokens, heads, kContext}));
  }
  if (!IsScores(x) || !HeadsFit(cache, head_size, x.shape[1])) return std::nullopt;
  return Floats({kTokens, x.shape[1] * head_size});
}

std::optional<Type> ResultType(const Graph& graph, const Node& node) {
  if (IsSource(node.op)) return SourceType(node);
  // For a unary op, `y` is `x` again.
  const Node& first = graph[node.inputs[0]];
  const Node& second = graph[node.inputs[node.inputs.size() > 1 ? 1 : 0]];
  const Type& x = first.type;
  const Type& y = second.type;
  switch (node.op) {
    case Op::kAdd:
    case Op::kMul:
      return If(IsActivation(x) && (y == x || IsScalar(y) || IsVectorAlong(y, x)), x);
    case Op::kSilu:
    case Op::kGeluTanh:
      return If(IsActivation(x), x);
    case Op::kRope:
      return If(IsTokenRows(x) && second.op == Op::kRotation && Width(x) % Width(y) == 0, x);
    case Op::kCausalMask:
      return If(IsScores(x) && second.op == Op::kPositions, x);
    case Op::kCacheWrite:
      return If(first.op == Op::kCache && IsTokenRows(y) && Width(x) == Width(y), x);
    case Op::kLookup:
      if (!IsMatrix(x) || y != Type{Kind::kIndex, {kTokens}}) return std::nullopt;
      return Floats({kTokens, Width(x)});
    case Op::kSelectRows:
      if (!IsTokenRows(x) || second.op != Op::kOutputRows) return std::nullopt;
      return Floats({kOutputs, Width(x)});
    case Op::kRotation:
      if (first.op != Op::kPositions || !IsVector(y)) return std::nullopt;
      return Floats({kTokens, 2 * Width(y)});
    case Op::kMatmul:
      if (!IsRows(x) || !IsMatrix(y) || Width(x) != Width(y)) return std::nullopt;
      return Floats({x.shape[0], y.shape[0]});
    case Op::kRmsNorm:
    case Op::kLayerNorm:
      return If(IsVectorAlong(y, x) && graph[node.inputs.back()].type == y && node.attribute >= 0,
                x);
    case Op::kSoftmax:
      return If(IsScores(x), x);
    default:
      return AttentionType(node, x, y);
  }
}

}  // namespace

absl::StatusOr<Type> InferType(const Graph& graph, const Node& node) {
  const OpInfo& info = Info(node.op);
  if (node.inputs.size() != info.arity) {
    return Invalid(info.name, " takes ", info.arity, " inputs, not ", node.inputs.size());
  }
  if (!std::isfinite(node.attribute)) {
    return Invalid("the ", info.attribute, " of ", info.name, " is not finite");
  }
  if (std::optional<Type> type = ResultType(graph, node)) return *std::move(type);

  if (IsSource(node.op)) {
    return Invalid(info.name, " ", node.name, " cannot have the type ", ToString(node.type));
  }
  std::vector<std::string> operands;
  for (const NodeId input : node.inputs) {
    const std::string& name = graph[input].name;
    operands.push_back(absl::StrCat(name, name.empty() ? "" : " ", ToString(graph[input].type)));
  }
  if (!info.attribute.empty())
    operands.push_back(absl::StrCat(info.attribute, "=", node.attribute));
  return Invalid(info.name, " does not accept ", absl::StrJoin(operands, ", "));
}

}  // namespace llmc::ir
