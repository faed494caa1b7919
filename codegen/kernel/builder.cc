#include "codegen/kernel/builder.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "absl/log/check.h"

namespace llmc::simt {
namespace {

thread_local Builder* current_builder = nullptr;

// Walks backwards, so that every use is seen before its definition.
void RemoveUnused(Region& region, std::vector<bool>& used) {
  Region kept;
  for (Statement& statement : std::views::reverse(region)) {
    RemoveUnused(statement.body, used);
    const bool nests = statement.op == Op::kIf || statement.op == Op::kFor;
    const bool needed =
        nests ? !statement.body.empty() : statement.result == kNoValue || used[statement.result];
    if (!needed) continue;
    for (const ValueId operand : statement.operands) used[operand] = true;
    kept.push_back(std::move(statement));
  }
  std::ranges::reverse(kept);
  region = std::move(kept);
}

}  // namespace

BuiltKernel Builder::Build(const Geometry& geometry, absl::FunctionRef<void()> body) {
  Builder builder(geometry);
  current_builder = &builder;
  body();
  current_builder = nullptr;

  Function& function = builder.kernel_.function;
  function.threads = geometry.threads;
  function.subgroup_width = geometry.subgroup_width;
  for (Scope& scope : builder.scopes_) {
    std::ranges::move(scope.statements, std::back_inserter(function.body));
  }
  std::vector<bool> used(function.value_types.size());
  RemoveUnused(function.body, used);
  return std::move(builder.kernel_);
}

Builder& Builder::Current() {
  CHECK(current_builder != nullptr);
  return *current_builder;
}

ValueId Builder::Constant(Scalar scalar, int32_t bits) {
  return Define(scopes_.front(), {scalar}, {.op = Op::kConstant, .immediate = bits});
}

ValueId Builder::Compute(Type type, Statement statement) {
  return Define(scopes_.back(), type, std::move(statement));
}

ValueId Builder::Define(Scope& scope, Type type, Statement statement) {
  const Key key(statement.op, statement.operands, statement.immediate, statement.target,
                type.scalar, type.lanes, type.use);
  for (const Scope& open : scopes_) {
    if (const auto found = open.known.find(key); found != open.known.end()) return found->second;
  }
  statement.result = NewValue(type);
  // A variable may change between two loads.
  if (!LoadsVariable(statement.op)) scope.known[key] = statement.result;
  return scope.statements.emplace_back(std::move(statement)).result;
}

void Builder::Append(Statement statement) {
  scopes_.back().statements.push_back(std::move(statement));
}

void Builder::Nest(Statement statement, absl::FunctionRef<void()> body) {
  scopes_.emplace_back();
  body();
  statement.body = std::move(scopes_.back().statements);
  scopes_.pop_back();
  Append(std::move(statement));
}

ValueId Builder::NewValue(Type type) {
  kernel_.function.value_types.push_back(type);
  return static_cast<ValueId>(kernel_.function.value_types.size()) - 1;
}

int Builder::AddVariable(const Variable& variable) {
  kernel_.function.variables.push_back(variable);
  return static_cast<int>(kernel_.function.variables.size()) - 1;
}

int Builder::Parameter(int operand, Access access) {
  std::vector<Access>& parameters = kernel_.function.parameters;
  const size_t index = std::ranges::find(kernel_.operands, operand) - kernel_.operands.begin();
  if (index == parameters.size()) {
    kernel_.operands.push_back(operand);
    parameters.push_back(access);
  }
  parameters[index] = std::max(parameters[index], access);
  return static_cast<int>(index);
}

}  // namespace llmc::simt
