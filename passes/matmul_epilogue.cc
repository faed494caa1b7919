#include <vector>

#include "absl/algorithm/container.h"
#include "passes/passes.h"
#include "passes/pattern.h"

namespace llmc::passes {
namespace {

using ir::NodeId;

// A gated unit's two products are the most that a kernel keeps in registers.
constexpr size_t kMaxProducts = 2;

bool HoldsResidualSum(const Fuser& fuser, NodeId region) {
  return absl::c_any_of(fuser.members(region), [&](NodeId member) {
    return absl::c_any_of(fuser.users(member), [&](NodeId user) {
      return Match(fuser, ResidualNorm(), user).has_value();
    });
  });
}

// The unfused matmuls of `input` that only the region uses.
std::vector<NodeId> ProductsFor(const Fuser& fuser, NodeId region, NodeId input) {
  std::vector<NodeId> products;
  for (const NodeId user : fuser.users(input)) {
    if (fuser.graph()[user].op == ir::Op::kMatmul && fuser.members(user).size() == 1 &&
        !fuser.users(user).empty() && fuser.UsedOnlyIn(user, region) &&
        products.size() < kMaxProducts) {
      products.push_back(user);
    }
  }
  return products;
}

}  // namespace

int FuseMatmulEpilogues(ir::Graph& graph) {
  return Fuser::ForEachNode(graph, [&](Fuser& fuser, NodeId id) {
    if (graph[id].op != ir::Op::kMatmul || fuser.users(id).empty()) return false;
    const NodeId epilogue = fuser.users(id)[0];
    if (!fuser.InElementwiseRegion(epilogue) || HoldsResidualSum(fuser, epilogue)) return false;
    std::vector<NodeId> nodes = ProductsFor(fuser, epilogue, graph[id].inputs[0]);
    nodes.push_back(epilogue);
    return fuser.Merge(nodes);
  });
}

}  // namespace llmc::passes
