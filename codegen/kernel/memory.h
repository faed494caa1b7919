// Where a kernel keeps things. `Value` is Int or Float, and every index counts 32-bit words unless
// it is called an element.
#pragma once

#include <algorithm>
#include <vector>

#include "absl/types/span.h"
#include "codegen/kernel/builder.h"
#include "codegen/kernel/values.h"

namespace llmc::simt {

// The words of the widest access.
inline constexpr int kVectorLanes = 4;

// The lanes of a vector. A scalar is its own only lane.
template <typename Value>
std::vector<Value> Extract(ValueId vector, int lanes) {
  if (lanes == 1) return {Value::Of(vector)};
  std::vector<Value> values;
  values.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    values.push_back(Value::Of(Builder::Current().Compute(
        {Value::kScalar}, {.op = Op::kExtract, .operands = {vector}, .immediate = lane})));
  }
  return values;
}

template <typename Value>
ValueId Compose(absl::Span<const Value> values) {
  if (values.size() == 1) return values[0].id();
  Statement statement{.op = Op::kCompose};
  for (const Value& value : values) statement.operands.push_back(value.id());
  return Builder::Current().Compute({Value::kScalar, static_cast<int>(values.size())}, statement);
}

// An operand of the launch. Several words move in accesses of min(count, kVectorLanes) words, and
// both their count and their index are multiples of that.
template <typename Value>
class Global {
 public:
  explicit Global(int operand, Access load_access = Access::kRead)
      : operand_(operand), load_access_(load_access) {}

  Value operator[](Int index) const { return Load(index, 1)[0]; }

  std::vector<Value> Load(Int index, int count) const {
    const int lanes = std::min(count, kVectorLanes);
    std::vector<Value> values;
    for (int first = 0; first < count; first += lanes) {
      const ValueId vector =
          Builder::Current().Compute({Value::kScalar, lanes}, At(Op::kLoadGlobal, index + first));
      for (const Value& value : Extract<Value>(vector, lanes)) values.push_back(value);
    }
    return values;
  }

  void Store(Int index, absl::Span<const Value> values) const {
    for (size_t first = 0; first < values.size(); first += kVectorLanes) {
      Statement store = At(Op::kStoreGlobal, index + first, Access::kWrite);
      store.operands.push_back(Compose(values.subspan(first, kVectorLanes)));
      Builder::Current().Append(store);
    }
  }

  // The statement that loads from there.
  Statement At(Op op, Int index) const { return At(op, index, load_access_); }

 private:
  Statement At(Op op, Int index, Access access) const {
    return {.op = op,
            .operands = {index.base().id()},
            .immediate = index.addend(),
            .target = Builder::Current().Parameter(operand_, access)};
  }

  int operand_;
  Access load_access_;
};

// An array in the block's shared memory, whose elements have 1, 2 or 4 lanes.
template <typename Value>
class Shared {
 public:
  Shared(int length, int lanes)
      : type_{Value::kScalar, lanes},
        variable_(Builder::Current().AddVariable({Storage::kShared, type_, length})) {}

  int variable() const { return variable_; }

  std::vector<Value> Load(Int element) const {
    const ValueId vector = Builder::Current().Compute(
        type_, {.op = Op::kLoad, .operands = {element.id()}, .target = variable_});
    return Extract<Value>(vector, type_.lanes);
  }

  void Store(Int element, absl::Span<const Value> values) const {
    Builder::Current().Append(
        {.op = Op::kStore, .operands = {element.id(), Compose(values)}, .target = variable_});
  }

  void StoreLane(Int element, Int lane, Value value) const {
    Builder::Current().Append(
        {.op = Op::kStore, .operands = {element.id(), lane.id(), value.id()}, .target = variable_});
  }

 private:
  Type type_;
  int variable_;
};

inline ValueId LoadLocal(int variable) {
  Builder& builder = Builder::Current();
  return builder.Compute(builder.TypeOfVariable(variable), {.op = Op::kLoad, .target = variable});
}

inline void StoreLocal(int variable, ValueId value) {
  Builder::Current().Append({.op = Op::kStore, .operands = {value}, .target = variable});
}

// A scalar that a thread can change, and so carry through a loop or out of a branch.
template <typename Value>
class LocalOf {
 public:
  explicit LocalOf(Value initial = 0)
      : variable_(Builder::Current().AddVariable({Storage::kLocal, {Value::kScalar}})) {
    *this = initial;
  }
  LocalOf(LocalOf&&) = default;

  operator Value() const { return Value::Of(LoadLocal(variable_)); }

  LocalOf& operator=(Value value) {
    StoreLocal(variable_, value.id());
    return *this;
  }

 private:
  int variable_;
};

using Local = LocalOf<Float>;
using Locals = std::vector<Local>;

template <typename Value>
std::vector<Value> Read(const std::vector<LocalOf<Value>>& locals) {
  return {locals.begin(), locals.end()};
}

// Keeps loaded words until they are needed, through loops and branches. A compiler left alone
// delays a load until its first use.
class HeldWords {
 public:
  void Hold(const Ints& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (i == locals_.size()) locals_.emplace_back();
      locals_[i] = words[i];
    }
  }
  // At least as many as were last held.
  Ints Take() const { return Read(locals_); }

 private:
  std::vector<LocalOf<Int>> locals_;
};

}  // namespace llmc::simt
