// How CUDA C++ spells the kernel IR's types, constants and pure operations.
#pragma once

#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "codegen/kernel/ir.h"

namespace llmc {

// The text of an expression.
struct CudaTerm {
  std::string text;
  bool is_compound = false;  // Whether it needs parentheses to be an operator's operand.

  std::string Grouped() const { return is_compound ? "(" + text + ")" : text; }
  // An integer's term is unsigned; this reads it as signed.
  std::string Signed() const;
};

std::string CudaTypeName(simt::Type type);

// A statement that neither touches memory nor waits for other threads, as an expression. `scalar`
// is the type of its last operand or, if it has none, of its result.
CudaTerm SpellOperation(const simt::Statement& statement, simt::Scalar scalar,
                        absl::Span<const CudaTerm> operands);

}  // namespace llmc
