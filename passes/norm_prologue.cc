#include "absl/algorithm/container.h"
#include "passes/fuser.h"
#include "passes/passes.h"

namespace llmc::passes {
namespace {

using ir::NodeId;

// A prologue's values are not in memory until its kernel ends, so an epilogue cannot use them.
bool OnlyMatmulsRead(const Fuser& fuser, NodeId norm, NodeId region) {
  return absl::c_all_of(fuser.members(norm), [&](NodeId member) {
    return absl::c_all_of(fuser.users(member), [&](NodeId user) {
      return !fuser.SameRegion(user, region) ||
             (member == norm && fuser.graph()[user].op == ir::Op::kMatmul);
    });
  });
}

}  // namespace

int FuseNormPrologues(ir::Graph& graph) {
  return Fuser::ForEachNode(graph, [&](Fuser& fuser, NodeId id) {
    if (!ir::IsNorm(graph[id].op) || fuser.users(id).empty()) return false;
    const NodeId matmul = fuser.users(id)[0];
    return fuser.UsedOnlyIn(id, matmul) && OnlyMatmulsRead(fuser, id, matmul) &&
           fuser.Merge({id, matmul});
  });
}

}  // namespace llmc::passes
