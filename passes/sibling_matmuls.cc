#include <vector>

#include "absl/algorithm/container.h"
#include "passes/fuser.h"
#include "passes/passes.h"

namespace llmc::passes {
namespace {

using ir::NodeId;

// Enough for Q, K, V and a gate, and few enough for a kernel's parameter list.
constexpr int kMaxMatrices = 4;

int CountMatrices(const Fuser& fuser, NodeId region) {
  return static_cast<int>(absl::c_count_if(
      fuser.members(region), [&](NodeId id) { return fuser.graph()[id].op == ir::Op::kMatmul; }));
}

// Different blocks compute each sibling, so neither may wait for the other.
bool CanRunTogether(const Fuser& fuser, NodeId a, NodeId b) {
  return !fuser.Reads(a, b) && !fuser.Reads(b, a) &&
         CountMatrices(fuser, a) + CountMatrices(fuser, b) <= kMaxMatrices;
}

}  // namespace

int MergeSiblingMatmuls(ir::Graph& graph) {
  return Fuser::ForEachNode(graph, [&](Fuser& fuser, NodeId id) {
    if (graph[id].op != ir::Op::kMatmul) return false;
    return absl::c_any_of(fuser.users(graph[id].inputs[0]), [&](NodeId sibling) {
      return sibling < id && graph[sibling].op == ir::Op::kMatmul &&
             CanRunTogether(fuser, sibling, id) && fuser.Merge({sibling, id});
    });
  });
}

}  // namespace llmc::passes
