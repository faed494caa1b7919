// Matmul through the target's library.

#include <optional>
#include <vector>

#include "codegen/kernel/control.h"
#include "codegen/ops/multipliers.h"
#include "codegen/ops/panel_sums.h"

namespace llmc::simt {
namespace {

// Decodes a coded matrix to woven f16, and returns the scratch that holds it. A team takes a
// stretch of a panel, as in a matvec.
int AddExpansion(const Matrix& matrix, const Activations& input, ProductSteps steps) {
  constexpr int kTeams = kBlockThreads / kPanelTeam;
  const int stretches = StretchesOf(matrix);
  const int teams = PanelsOf(matrix) * stretches;
  const int expanded = steps.lowering.AddScratch(
      "f16 weights", uint64_t{4} * input.row_words() * PanelsOf(matrix) * kPanelRows, 0);
  const KernelSpec spec{.name = "expand",
                        .range = steps.range,
                        .blocks = CeilDiv(teams, kTeams),
                        .rows_per_block = kMaxStepTokens};
  steps.lowering.AddKernel(spec, [&](Rows) {
    const Int team = Block() * kTeams + Thread() / kPanelTeam;
    const Int panel = team / stretches;
    const Int stretch = team % stretches;
    If(team < teams, [&] {
      for (const int half : {0, kHalfPanel}) {
        const Int row = OwnPanelRow() + half;
        const WeightRow weights(matrix, panel, row, OwnQuarter());
        const std::vector<Ints> octets = weights.Octets(weights.Fetch(stretch), stretch);
        for (int i = 0; i < octets.size(); ++i) {
          const Int vector = (stretch * octets.size() + i) * kQuarters + OwnQuarter();
          Global<Int>(expanded).Store(
              (panel * kPanelRows + row) * input.row_words() + vector * kVectorLanes, octets[i]);
        }
      }
    });
  });
  return expanded;
}

GemmCall CallFor(const Activations& input, int width, GemmEpilogue epilogue = GemmEpilogue::kNone) {
  return {.encoding = static_cast<uint8_t>(input.format().encoding),
          .depth = input.depth(),
          .width = width,
          .epilogue = epilogue};
}

struct LibraryEpilogue {
  GemmEpilogue kind = GemmEpilogue::kNone;
  std::vector<int> operands;  // The output, and then any bias.
};

// Recognizes store(product), store(product + vector) and store(gelu(product + vector)).
std::optional<LibraryEpilogue> Recognize(const Expression& expression) {
  const Instruction& store = expression.back();
  if (store.opcode != Opcode::kStore) return std::nullopt;
  const Instruction* value = &expression[store.a];
  if (value->opcode == Opcode::kProduct && expression.size() == 2) {
    return LibraryEpilogue{.operands = {store.operand}};
  }
  const bool gelu = value->opcode == Opcode::kGeluTanh;
  if (gelu) value = &expression[value->a];
  if (value->opcode != Opcode::kAdd || expression.size() != (gelu ? 5 : 4)) return std::nullopt;
  const Instruction* product = &expression[value->a];
  const Instruction* bias = &expression[value->b];
  if (bias->opcode == Opcode::kProduct) std::swap(product, bias);
  if (product->opcode != Opcode::kProduct || bias->opcode != Opcode::kLoadVector)
    return std::nullopt;
  return LibraryEpilogue{gelu ? GemmEpilogue::kBiasGelu : GemmEpilogue::kBias,
                         {store.operand, bias->operand}};
}

}  // namespace

Products AddLibraryProducts(const std::vector<Matrix>& matrices, ProductSteps steps) {
  Products products;
  for (const Matrix& matrix : matrices) {
    const Product& product = products.emplace_back(
        AddProducts({matrix}, InputFormat::OfFloats, kPanelRows, 1, steps)[0]);
    const Activations& input = *product.input;
    const int weights = matrix.form.coded() ? AddExpansion(matrix, input, steps) : matrix.operand;
    steps.lowering.AddGemm(steps.range, CallFor(input, product.columns),
                           {input.operand(), weights, product.operand});
  }
  return products;
}

// The library cannot undo the scales of f16 rows, and stores whole panels of columns.
bool AddLibrarySegment(const Segment& segment, ProductSteps steps) {
  const Matrix& matrix = segment.matrices[0];
  const InputFormat format = InputFormat::OfFloats(matrix.form);
  const std::optional<LibraryEpilogue> epilogue = Recognize(segment.epilogue);
  if (!epilogue || format.encoding == Encoding::kF16 || matrix.rows % kPanelRows != 0) return false;
  const Activations& input = steps.input.In(format);
  std::vector<int> operands = {input.operand(), matrix.operand};
  operands.insert(operands.end(), epilogue->operands.begin(), epilogue->operands.end());
  steps.lowering.AddGemm(steps.range, CallFor(input, matrix.rows, epilogue->kind), operands);
  return true;
}

}  // namespace llmc::simt
