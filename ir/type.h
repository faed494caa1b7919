#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weights/form.h"

namespace llmc::ir {

// A dimension is a positive constant or one of these.
using Dim = int64_t;
inline constexpr Dim kTokens = -1;   // T: the tokens in the step.
inline constexpr Dim kOutputs = -2;  // R: those of them whose logits are asked for.
inline constexpr Dim kContext = -3;  // C: the positions that a sequence can hold.

using Shape = std::vector<Dim>;

enum class Kind : uint8_t {
  kFloat,   // f32 values computed in the step, or a scalar constant.
  kIndex,   // i32 values that describe the step.
  kWeight,  // A constant matrix or vector, in some form.
  kCache,   // For every sequence, f16 rows by position.
};

struct Type {
  Kind kind = Kind::kFloat;
  Shape shape;
  WeightForm form;  // Of a weight.

  size_t rank() const { return shape.size(); }
  bool operator==(const Type&) const = default;
};

// The sorts of operand that ops take.
inline bool IsActivation(const Type& type) { return type.kind == Kind::kFloat && type.rank() > 0; }
inline bool IsScalar(const Type& type) { return type.kind == Kind::kFloat && type.rank() == 0; }
inline bool IsVector(const Type& type) { return type.kind == Kind::kWeight && type.rank() == 1; }
inline bool IsMatrix(const Type& type) { return type.kind == Kind::kWeight && type.rank() == 2; }

// As in "f32[T,576]", "i32[T]", "weight<f16>[576,576]" and "cache[C,192]".
std::string ToString(const Type& type);

}  // namespace llmc::ir
