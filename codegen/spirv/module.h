// A SPIR-V module with one compute entry point, built as words.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "spirv/unified1/spirv.hpp"

namespace llmc::spirv {

using Id = uint32_t;
using Words = std::vector<uint32_t>;
using Operands = absl::Span<const uint32_t>;

class Module {
 public:
  Id NewId() { return next_id_++; }

  void Require(spv::Capability capability) { capabilities_.insert(capability); }
  bool Has(spv::Capability capability) const { return capabilities_.contains(capability); }
  const std::set<spv::Capability>& capabilities() const { return capabilities_; }
  void AddExecutionMode(spv::ExecutionMode mode, Operands literals);
  // Adds an OpDecorate or an OpMemberDecorate.
  void Annotate(spv::Op op, Operands operands);

  // Equal types and equal constants share an id.
  Id Type(spv::Op op, Operands operands = {});
  Id Constant(spv::Op op, Id type, Operands literals = {});
  // A type with an id of its own, so that it can be decorated.
  Id DistinctType(spv::Op op, Operands operands);

  Id PointerType(spv::StorageClass storage, Id pointee);
  // One in StorageClassFunction must be made before any code.
  Id Variable(spv::StorageClass storage, Id type);

  // These append to the entry point's code, which starts inside its first block.
  void Do(spv::Op op, Operands operands);
  Id Compute(spv::Op op, Id type, Operands operands);
  Id ComputeGlsl(uint32_t instruction, Id type, Operands operands);
  void StartBlock(Id label);
  Id current_block() const { return current_block_; }

  // Ends the entry point, and returns the whole module.
  Words Finish(std::string_view name);

 private:
  Id Intern(spv::Op op, Operands before_id, Operands after_id);

  Id next_id_ = 1;
  const Id glsl_ = NewId();
  const Id entry_point_ = NewId();
  const Id first_block_ = NewId();
  Id current_block_ = first_block_;

  std::set<spv::Capability> capabilities_ = {spv::CapabilityShader,
                                             spv::CapabilityPhysicalStorageBufferAddresses};
  Words global_variables_;
  Words execution_modes_;
  Words annotations_;
  Words declarations_;
  Words code_;
  absl::flat_hash_map<Words, Id> interned_;
};

}  // namespace llmc::spirv
