#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/buffer_table.h"
#include "ir/region.h"
#include "runtime/plan/plan.h"

namespace llmc {

// An expression under construction, with the instruction that gives each node's value.
struct ExpressionDraft {
  int Append(const Instruction& instruction);

  Expression instructions;
  absl::flat_hash_map<ir::NodeId, int> results;
};

// Turns the nodes of one region into the operands and expressions of a task, and keeps count, so
// that a region that no task can express is found out rather than partly run.
class RegionReader {
 public:
  RegionReader(const ir::Graph& graph, const ir::Region& region, BufferTable& buffers);

  // The operand that holds a value from outside the region.
  int Input(ir::NodeId id);
  // The operand that the task writes a node's value to, which accounts for the node.
  int Output(ir::NodeId id);
  // Accounts for a node that the task computes and keeps to itself.
  void Absorb(ir::NodeId id);

  // Adds a node's value to the expression, and returns its instruction. Elementwise nodes of the
  // region are computed, and stored if others need them; anything else is loaded.
  int Emit(ir::NodeId id, ExpressionDraft& draft);
  // Likewise for a node whose value comes from the task itself, through `instruction`.
  int Define(ir::NodeId id, const Instruction& instruction, ExpressionDraft& draft);

  // Whether every node was accounted for exactly once, and every output written.
  bool complete() const;
  const std::vector<Argument>& arguments() const { return arguments_; }

 private:
  int Operand(ir::NodeId id, bool written);
  bool IsOutput(ir::NodeId id) const;
  Instruction Load(ir::NodeId id);
  Instruction Compute(ir::NodeId id, ExpressionDraft& draft);
  Instruction StoreInCache(ir::NodeId write, int value);

  const ir::Graph& graph_;
  const ir::Region& region_;
  BufferTable& buffers_;
  std::vector<Argument> arguments_;
  std::vector<int> times_computed_;  // For each node of the region.
  bool expressible_ = true;
};

}  // namespace llmc
