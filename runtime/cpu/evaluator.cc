#include "runtime/cpu/evaluator.h"

#include <algorithm>
#include <limits>

#include "runtime/cpu/forms.h"

namespace llmc::cpu {

Evaluator::Evaluator(const Expression& expression, int64_t width, const Invocation& invocation,
                     int thread, Stores stores)
    : expression_(expression),
      width_(width),
      invocation_(invocation),
      workspace_(invocation.workspaces[thread]),
      stores_(stores) {}

void Evaluator::EvaluateTile(const Tile& tile, absl::Span<const TileInput> products) {
  const int step = Workspace::kRegisterFloats / RoundUp(tile.columns, kTilePadding);
  for (int row = 0; row < tile.rows; row += step) {
    Evaluate(
        {tile.first_row + row, std::min(step, tile.rows - row), tile.first_column, tile.columns},
        products, row);
  }
}

void Evaluator::EvaluateRow(int row, int result, float* out) {
  for (int64_t column = 0; column < width_; column += Workspace::kRegisterFloats) {
    const Tile tile{
        row, 1, column,
        static_cast<int>(std::min<int64_t>(Workspace::kRegisterFloats, width_ - column))};
    Evaluate(tile, {}, 0);
    if (out != nullptr) kernels_.copy(tile, workspace_.results[result], {out + column, 0});
  }
}

void Evaluator::Evaluate(const Tile& tile, absl::Span<const TileInput> products, int product_row) {
  for (size_t index = 0; index < expression_.size(); ++index) {
    const Instruction& instruction = expression_[index];
    const TileOutput out{&workspace_.registers[index * Workspace::kRegisterFloats],
                         RoundUp(tile.columns, kTilePadding)};
    workspace_.results[index] =
        instruction.opcode == Opcode::kProduct
            ? TileInput{products[instruction.a][product_row], products[instruction.a].stride}
            : Execute(instruction, tile, out);
  }
}

// Loads are views of their operands, and cost nothing.
TileInput Evaluator::Execute(const Instruction& instruction, const Tile& tile,
                             TileOutput out) const {
  const auto a = [&] { return workspace_.results[instruction.a]; };
  const auto b = [&] { return workspace_.results[instruction.b]; };
  const auto operand = [&](int64_t stride, int64_t column) {
    return invocation_.Operand<float>(instruction.operand) + tile.first_row * stride + column;
  };
  const auto cache = [&] {
    return CacheSlots{invocation_.Operand<uint16_t>(instruction.operand), width_,
                      instruction.head_size, &invocation_.step.slots[tile.first_row]};
  };
  switch (instruction.opcode) {
    case Opcode::kProduct:
      break;
    case Opcode::kLoad:
      return {operand(width_, tile.first_column), width_};
    case Opcode::kLoadVector:
      return {operand(0, tile.first_column), 0};
    case Opcode::kConstant:
      std::fill_n(out.data, out.stride, instruction.constant);
      return {out.data, 0};
    case Opcode::kAdd:
      kernels_.add(tile, a(), b(), out);
      break;
    case Opcode::kMul:
      kernels_.multiply(tile, a(), b(), out);
      break;
    case Opcode::kSilu:
      kernels_.silu(tile, a(), out);
      break;
    case Opcode::kGeluTanh:
      kernels_.gelu_tanh(tile, a(), out);
      break;
    case Opcode::kRope:
      kernels_.rope(tile, a(), {operand(instruction.head_size, 0), instruction.head_size}, out);
      break;
    case Opcode::kCausalMask:
      MaskFuture(tile, a(), out);
      break;
    case Opcode::kStore:
      if (stores_ == Stores::kMade)
        kernels_.copy(tile, a(), {operand(width_, tile.first_column), width_});
      return a();
    case Opcode::kStoreKey:
      kernels_.store_keys(tile, a(), cache());
      return a();
    case Opcode::kStoreValue:
      kernels_.store_values(tile, a(), cache());
      return a();
  }
  return {out.data, out.stride};
}

void Evaluator::MaskFuture(const Tile& tile, TileInput scores, TileOutput out) const {
  const int context = invocation_.step.context;
  for (int row = 0; row < tile.rows; ++row) {
    const int own_position = invocation_.step.positions[tile.first_row + row];
    // One head's part of the tile at a time.
    for (int column = 0; column < tile.columns;) {
      const int position = static_cast<int>((tile.first_column + column) % context);
      const int count = std::min(context - position, tile.columns - column);
      const int visible = std::clamp(own_position + 1 - position, 0, count);
      std::fill_n(std::copy_n(scores[row] + column, visible, out[row] + column), count - visible,
                  -std::numeric_limits<float>::infinity());
      column += count;
    }
  }
}

const float* EvaluatePrologue(const Prologue& prologue, int row, const Invocation& invocation,
                              int thread, Stores stores) {
  const Instruction& first = prologue.expression.front();
  if (prologue.expression.size() == 1 && first.opcode == Opcode::kLoad &&
      prologue.norm == Norm::kNone && prologue.width % kStrideColumns == 0) {
    return invocation.Operand<float>(first.operand) + int64_t{row} * prologue.width;
  }
  float* values = invocation.workspaces[thread].row.data();
  Evaluator(prologue.expression, prologue.width, invocation, thread, stores)
      .EvaluateRow(row, prologue.result, values);
  std::fill(values + prologue.width, values + RoundUp(prologue.width, kStrideColumns), 0.0F);
  if (prologue.norm == Norm::kRms) {
    GetElementwiseKernels().rms_norm(values, prologue.width, prologue.epsilon,
                                     invocation.Operand<float>(prologue.gain));
  } else if (prologue.norm == Norm::kLayer) {
    GetElementwiseKernels().layer_norm(values, prologue.width, prologue.epsilon,
                                       invocation.Operand<float>(prologue.gain),
                                       invocation.Operand<float>(prologue.bias));
  }
  return values;
}

}  // namespace llmc::cpu
