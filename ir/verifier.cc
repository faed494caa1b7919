#include "ir/verifier.h"

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "base/status.h"
#include "ir/region.h"
#include "ir/type_inference.h"

namespace llmc::ir {
namespace {

bool IsName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '_' || letter == '.';
  });
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph) {}

  absl::Status CheckNode(NodeId id) {
    const Node& node = graph_[id];
    for (const NodeId input : node.inputs) {
      if (input < 0 || input >= id) return Invalid("it uses %", input, " before its definition");
    }
    ASSIGN_OR_RETURN(const Type type, InferType(graph_, node));
    if (type != node.type) {
      return Invalid("its type is ", ToString(type), ", not ", ToString(node.type));
    }
    if (node.op == Op::kWeight || node.op == Op::kCache) {
      if (!IsName(node.name)) return Invalid("'", node.name, "' is not a valid name");
      if (!names_.insert(node.name).second) return Invalid(node.name, " is defined twice");
    }
    return CheckRegion(id);
  }

 private:
  absl::Status CheckRegion(NodeId id) {
    const int32_t region = graph_[id].region;
    if (IsSource(graph_[id].op) != (region == kNoRegion)) {
      return Invalid("every node but a source must be in a region");
    }
    const bool starts_run = region != kNoRegion && (id == 0 || graph_[id - 1].region != region);
    if (starts_run && !regions_.insert(region).second) {
      return Invalid("the nodes of its region are not consecutive");
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  absl::flat_hash_set<std::string_view> names_;
  absl::flat_hash_set<int32_t> regions_;
};

absl::Status CheckCaches(const Graph& graph) {
  const std::vector<std::vector<NodeId>> users = Users(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op != Op::kCache) continue;
    if (users[id].size() != 1 || graph[users[id][0]].op != Op::kCacheWrite) {
      return Invalid(graph[id].name, " must be written once, and read only through that write");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Verify(const Graph& graph) {
  Verifier verifier(graph);
  for (NodeId id = 0; id < graph.size(); ++id) {
    RETURN_IF_ERROR(InContext(verifier.CheckNode(id), absl::StrCat("%", id)));
  }
  RETURN_IF_ERROR(CheckCaches(graph));
  if (graph.output < 0 || graph.output >= graph.size() || !IsActivation(graph[graph.output].type) ||
      graph[graph.output].type.shape[0] != kOutputs) {
    return Invalid("the graph must return logits, of type f32[R,vocabulary]");
  }
  return absl::OkStatus();
}

}  // namespace llmc::ir
