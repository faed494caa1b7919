// Records a kernel while a C++ function runs. Kernels reach the builder through values.h, control.h
// and memory.h, so that they read like the device code that they produce.
#pragma once

#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "codegen/kernel/ir.h"

namespace llmc::simt {

struct Geometry {
  int threads = 0;
  int subgroup_width = 0;
  // The most blocks that a launch has on each axis.
  int blocks = 1;
  int row_blocks = 1;
};

struct BuiltKernel {
  Function function;  // It has no name yet.
  // The operand that each parameter stands for. Only those that the kernel touches are parameters.
  std::vector<int> operands;
};

// Repeated computations are recorded once, and those whose results go unused are dropped.
class Builder {
 public:
  static BuiltKernel Build(const Geometry& geometry, absl::FunctionRef<void()> body);
  // The builder whose `body` is running on this thread.
  static Builder& Current();

  const Geometry& geometry() const { return geometry_; }

  ValueId Constant(Scalar scalar, int32_t bits);
  // Appends a statement that has a result and no effect.
  ValueId Compute(Type type, Statement statement);
  void Append(Statement statement);
  // Appends a kIf or a kFor, whose body is what `body` records.
  void Nest(Statement statement, absl::FunctionRef<void()> body);

  ValueId NewValue(Type type);
  int AddVariable(const Variable& variable);
  Type TypeOfVariable(int variable) const { return kernel_.function.variables[variable].type; }
  int Parameter(int operand, Access access);

 private:
  using Key =
      std::tuple<Op, decltype(Statement::operands), int32_t, int32_t, Scalar, int, MatrixUse>;
  struct Scope {
    Region statements;
    absl::flat_hash_map<Key, ValueId> known;
  };

  explicit Builder(const Geometry& geometry) : geometry_(geometry), scopes_(2) {}

  ValueId Define(Scope& scope, Type type, Statement statement);

  Geometry geometry_;
  BuiltKernel kernel_;
  std::vector<Scope> scopes_;  // The constants, the kernel's body, then each open region.
};

}  // namespace llmc::simt
