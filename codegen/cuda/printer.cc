#include "codegen/cuda/printer.h"

#include <array>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/spelling.h"

namespace llmc {
namespace {

using simt::Access;
using simt::Op;
using simt::Statement;
using simt::Storage;
using simt::ValueId;

// A longer expression gets a line of its own.
constexpr size_t kMaxInlinedLength = 56;

// Whether the operation reads as well as a name does, and so is repeated at each use.
bool IsTrivial(Op op) {
  return op == Op::kConstant || op == Op::kThread || op == Op::kBlock || op == Op::kBlockCount ||
         op == Op::kExtract;
}

// Prints one statement a line, except that a short expression with one use is printed at that use.
class Printer {
 public:
  explicit Printer(const simt::Function& function)
      : function_(function),
        terms_(function.value_types.size()),
        uses_(function.value_types.size()) {}

  std::string Print() && {
    CountUses(function_.body);
    Line("extern \"C\" __global__ void __launch_bounds__(", function_.threads, ") ", function_.name,
         "(");
    PrintParameters();
    ++depth_;
    PrintVariables();
    --depth_;
    PrintBody(function_.body);
    return std::move(text_);
  }

 private:
  void CountUses(const simt::Region& region) {
    for (const Statement& statement : region) {
      // The text of these statements' operands may be evaluated many times.
      const bool repeats = statement.op == Op::kFor || statement.op == Op::kExtract;
      for (const ValueId operand : statement.operands) uses_[operand] += repeats ? 2 : 1;
      CountUses(statement.body);
    }
  }

  void PrintParameters() {
    const int count = function_.parameters.size();
    for (int i = 0; i < count; ++i) {
      Line("    ", function_.parameters[i] == Access::kWrite ? "u32* " : "const u32* ",
           ParameterName(i), i + 1 < count ? "," : "");
    }
    Line(") {");
  }

  void PrintVariables() {
    for (int i = 0; i < function_.variables.size(); ++i) {
      const simt::Variable& variable = function_.variables[i];
      const std::string type = CudaTypeName(variable.type);
      if (variable.storage == Storage::kLocal) {
        Line(type, " ", VariableName(i), ";");
      } else {
        Line("__shared__ Shared<", CudaTypeName({variable.type.scalar}), ", ", type, ", ",
             variable.length, "> ", VariableName(i), ";");
      }
    }
  }

  void PrintBody(const simt::Region& region) {
    ++depth_;
    for (const Statement& statement : region) PrintStatement(statement, TakeOperands(statement));
    DeclareDeferred();
    --depth_;
    Line("}");
  }

  void PrintStatement(const Statement& statement, const std::vector<CudaTerm>& operands) {
    switch (statement.op) {
      case Op::kLoadGlobal: {
        const bool is_weights = function_.parameters[statement.target] == Access::kWeights;
        return Declare(statement.result,
                       absl::StrCat(is_weights ? "LoadWeights<" : "Load<", TypeOf(statement.result),
                                    ">(", Address(statement, operands[0]), ")"));
      }
      case Op::kStoreGlobal:
        return Line("Store(", operands[1].text, ", ", Address(statement, operands[0]), ");");
      case Op::kLoad:
        return PrintLoad(statement, operands);
      case Op::kStore:
        return PrintStore(statement, operands);
      case Op::kShuffleXor:
        return Declare(statement.result, absl::StrCat("ShuffleXor(", operands[0].text, ", ",
                                                      statement.immediate, ")"));
      case Op::kBarrier:
        return Line("__syncthreads();");
      case Op::kMultiplyFragments:
        return Declare(
            statement.result,
            absl::StrCat(statement.immediate == 1 ? "MultiplyBf16(" : "MultiplyF16(",
                         operands[0].text, ", ", operands[1].text, ", ", operands[2].text, ")"));
      case Op::kLoadTransposed:
        return Declare(statement.result, absl::StrCat(VariableName(statement.target),
                                                      ".LoadTransposed(", operands[0].text, ")"));
      case Op::kCopyToShared:
        return Line(VariableName(statement.destination), ".StartCopy(", operands[1].text, ", ",
                    Address(statement, operands[0]), ");");
      case Op::kAwaitCopies:
        return Line("AwaitCopies();");
      case Op::kReleaseDependents:
        return Line("ReleaseDependents();");
      case Op::kAwaitDependencies:
        return Line("AwaitDependencies();");
      case Op::kIf:
        DeclareDeferred();
        Line("if (", operands[0].text, ") {");
        return PrintBody(statement.body);
      case Op::kFor:
        return PrintLoop(statement, operands);
      default:
        return PrintOperation(statement, operands);
    }
  }

  void PrintOperation(const Statement& statement, const std::vector<CudaTerm>& operands) {
    const ValueId typed = operands.empty() ? statement.result : statement.operands.back();
    CudaTerm term = SpellOperation(statement, function_.value_types[typed].scalar, operands);
    if (IsTrivial(statement.op)) {
      terms_[statement.result] = std::move(term);
    } else {
      Define(statement.result, std::move(term));
    }
  }

  void PrintLoad(const Statement& statement, const std::vector<CudaTerm>& indices) {
    const std::string name = VariableName(statement.target);
    if (indices.empty()) return Define(statement.result, {name});
    Declare(statement.result, absl::StrCat(name, ".Load(", indices[0].text, ")"));
  }

  void PrintStore(const Statement& statement, const std::vector<CudaTerm>& operands) {
    const std::string name = VariableName(statement.target);
    const std::string& value = operands.back().text;
    if (operands.size() == 1) {
      DeclareDeferred();
      Line(name, " = ", value, ";");
    } else if (operands.size() == 2) {
      Line(name, ".Store(", value, ", ", operands[0].text, ");");
    } else {
      Line(name, ".StoreLane(", value, ", ", operands[0].text, ", ", operands[1].text, ");");
    }
  }

  void PrintLoop(const Statement& statement, const std::vector<CudaTerm>& operands) {
    DeclareDeferred();
    const CudaTerm& index = terms_[statement.result] = {absl::StrCat("i", statement.result)};
    Line("#pragma unroll 1");
    Line("for (u32 ", index.text, " = ", operands[0].text, "; ", index.Signed(), " < ",
         operands[1].Signed(), "; ", index.text, " += ", operands[2].text, ") {");
    PrintBody(statement.body);
  }

  // Gives a value a pure expression, which may wait for its only use.
  void Define(ValueId value, CudaTerm term) {
    if (uses_[value] != 1 || term.text.size() > kMaxInlinedLength) return Declare(value, term.text);
    terms_[value] = std::move(term);
    deferred_.insert(value);
  }

  void Declare(ValueId value, std::string_view expression) {
    std::string name = absl::StrCat("v", value);
    Line("const ", TypeOf(value), " ", name, " = ", expression, ";");
    terms_[value] = {std::move(name)};
  }

  // An expression must not wait past a change to a local that it may read, or sink into a loop.
  void DeclareDeferred() {
    for (const ValueId value : std::exchange(deferred_, {})) Declare(value, terms_[value].text);
  }

  std::vector<CudaTerm> TakeOperands(const Statement& statement) {
    std::vector<CudaTerm> operands;
    for (const ValueId operand : statement.operands) {
      deferred_.erase(operand);
      operands.push_back(terms_[operand]);
    }
    return operands;
  }

  std::string Address(const Statement& statement, const CudaTerm& index) const {
    std::string address = absl::StrCat(ParameterName(statement.target), ", ", index.text);
    if (statement.immediate != 0) absl::StrAppend(&address, ", ", statement.immediate);
    return address;
  }

  std::string ParameterName(int index) const {
    constexpr std::array kNames = {"weights", "input", "output"};
    return absl::StrCat(kNames[static_cast<int>(function_.parameters[index])], index);
  }

  std::string VariableName(int index) const {
    const bool is_local = function_.variables[index].storage == Storage::kLocal;
    return absl::StrCat(is_local ? "local" : "shared", index);
  }

  std::string TypeOf(ValueId value) const { return CudaTypeName(function_.value_types[value]); }

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&text_, std::string(2 * depth_, ' '), pieces..., "\n");
  }

  const simt::Function& function_;
  std::vector<CudaTerm> terms_;  // What stands for each value at its uses.
  std::vector<int> uses_;
  std::set<ValueId> deferred_;  // Values whose expressions have not been printed yet.
  std::string text_;
  int depth_ = 0;
};

}  // namespace

std::string PrintCuda(const simt::Function& function) { return Printer(function).Print(); }

}  // namespace llmc
