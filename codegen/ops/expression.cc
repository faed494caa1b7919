#include "codegen/ops/expression.h"

#include <limits>
#include <numbers>

#include "codegen/kernel/control.h"
#include "codegen/ops/kv_cache.h"
#include "codegen/ops/step_reader.h"

namespace llmc::simt {
namespace {

// x * sigmoid(gate). The bound keeps the divisor finite.
Float Gated(Float x, Float gate) {
  return x / (Exp2(Min(gate * -std::numbers::log2e_v<float>, 125)) + 1);
}

// (1 + tanh(u)) / 2 is sigmoid(2u).
Float GeluTanh(Float x) {
  constexpr float kTwiceRootOfTwoOverPi = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return Gated(x, x * Fma(x * x, 0.044715F * kTwiceRootOfTwoOverPi, kTwiceRootOfTwoOverPi));
}

class Evaluator {
 public:
  Evaluator(const Cells& cells, Bool store, const std::vector<Floats>& products)
      : cells_(cells), store_(store), products_(products) {}

  std::vector<Floats> Run(const Expression& expression) {
    for (const Instruction& instruction : expression) values_.push_back(Compute(instruction));
    return values_;
  }

 private:
  Floats Compute(const Instruction& instruction) const {
    const auto a = [&](int i) { return values_[instruction.a][i]; };
    const auto b = [&](int i) { return values_[instruction.b][i]; };
    switch (instruction.opcode) {
      case Opcode::kProduct:
        return products_[instruction.a];
      case Opcode::kLoad:
        return cells_.Load(instruction.operand);
      case Opcode::kLoadVector:
        return cells_.LoadVector(instruction.operand);
      case Opcode::kConstant:
        return EachCell([&](int) { return instruction.constant; });
      case Opcode::kAdd:
        return EachCell([&](int i) { return a(i) + b(i); });
      case Opcode::kMul:
        return EachCell([&](int i) { return a(i) * b(i); });
      case Opcode::kSilu:
        return EachCell([&](int i) { return Gated(a(i), a(i)); });
      case Opcode::kGeluTanh:
        return EachCell([&](int i) { return GeluTanh(a(i)); });
      case Opcode::kRope:
        return Rotate(instruction, values_[instruction.a]);
      case Opcode::kCausalMask:
        return EachCell([&](int i) {
          return Select(cells_.column % Context() + i <= PositionOf(cells_.row), a(i),
                        -std::numeric_limits<float>::infinity());
        });
      case Opcode::kStore:
      case Opcode::kStoreKey:
      case Opcode::kStoreValue:
        If(store_, [&] { Store(instruction, values_[instruction.a]); });
        return values_[instruction.a];
    }
    return {};
  }

  Floats EachCell(absl::FunctionRef<Float(int)> value) const {
    Floats values(cells_.count);
    for (int i = 0; i < cells_.count; ++i) values[i] = value(i);
    return values;
  }

  Floats Rotate(const Instruction& rope, const Floats& x) const {
    Floats rotated;
    for (int i = 0; i < cells_.count; i += 2) {
      const Int pair = (cells_.column + i) / 2 % (rope.head_size / 2);
      const Floats turn = Cells{cells_.row, pair * 2, 2, rope.head_size}.Load(rope.operand);
      rotated.push_back(x[i] * turn[0] - x[i + 1] * turn[1]);
      rotated.push_back(x[i] * turn[1] + x[i + 1] * turn[0]);
    }
    return rotated;
  }

  void Store(const Instruction& store, const Floats& values) const {
    if (store.opcode == Opcode::kStore) return cells_.Store(store.operand, values);
    const Heads shape{.kv_heads = cells_.width.addend() / store.head_size,
                      .head_size = store.head_size};
    KvCache(store.operand, shape).Store(cells_, values);
  }

  Cells cells_;
  Bool store_;
  const std::vector<Floats>& products_;
  std::vector<Floats> values_;
};

}  // namespace

std::vector<Floats> Evaluate(const Expression& expression, const Cells& cells, Bool store,
                             const std::vector<Floats>& products) {
  return Evaluator(cells, store, products).Run(expression);
}

}  // namespace llmc::simt
