// The kernel IR: a small structured SIMT program as plain data. Back ends only print it.
//
// A kernel runs on a grid of blocks, each of `threads` threads, which form full subgroups of
// `subgroup_width` consecutive threads. A value is defined once, by a statement, and is visible in
// the rest of that statement's region and in regions nested there. What must change, or leave a
// region, lives in a variable. Every scalar but a Boolean has 32 bits; narrower data travels packed
// in integers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace llmc::simt {

enum class Scalar : uint8_t {
  kBool,   // Never in memory, in a variable or in a vector.
  kInt,    // Two's complement. Arithmetic wraps around.
  kFloat,  // A product may be fused with the sum that uses it, and subnormals may be flushed.
};

// A cooperative matrix is square, belongs to a whole subgroup, and is opaque to each thread. The
// factors hold f16.
enum class MatrixUse : uint8_t { kNone, kLeft, kRight, kSums };

// Vectors, of 2 or 4 lanes, are only composed, taken apart, loaded and stored.
struct Type {
  Scalar scalar = Scalar::kInt;
  int lanes = 1;  // Or a cooperative matrix's side.
  MatrixUse use = MatrixUse::kNone;

  bool operator==(const Type&) const = default;
};

// Below, a, b and c are a statement's operands in order. Unless it says otherwise, an operation's
// operands and result have one scalar type.
enum class Op : uint8_t {
  // The scalar whose bits are `immediate`: 0 or 1 for a Boolean. Floats may be infinite.
  // Constants come first in the kernel's body.
  kConstant,
  // The thread's index in its block. Divided by the subgroup width, it gives the subgroup and
  // leaves the lane.
  kThread,
  // The block's index on the axis `immediate`: 0 for KernelCall's `blocks`, 1 for its rows.
  kBlock,
  // The blocks on the first axis. Launches that differ only in this can share a kernel.
  kBlockCount,

  // On integers or floats.
  kAdd,
  kSub,
  kMul,  // Also on cooperative sums, cell by cell.
  kDiv,  // Integers are unsigned here. Floats may be 2.5 ulp off; 2^-126 <= |b| <= 2^126.
  kMin,  // Integers are signed here. For a NaN, either operand may result.
  kMax,
  kLess,   // The Boolean a < b, with integers signed.
  kEqual,  // The Boolean a == b.

  // On integers. Shift counts are in [0, 31].
  kRem,  // Unsigned.
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,        // Shifts zeros in.
  kShiftRightSigned,  // Shifts the sign in.
  kDot4,              // c + the dot product of a's and b's four signed bytes.

  // On floats. The hardware's approximations will do.
  kFma,  // a * b + c, fused or not.
  kAbs,
  kExp2,  // a <= 126. It gives 0 for a very negative a, minus infinity included.
  kRsqrt,

  kSelect,      // a ? b : c, for a Boolean a and scalars b and c.
  kToFloat,     // From a signed integer.
  kRoundToInt,  // From a float within range, to the nearest; ties go to even.
  kBitcast,     // From an integer to a float, or back.
  // The integer whose low and high halves are the floats a and b, each rounded to the nearest f16.
  // They are within f16's range.
  kPackHalves,
  // The vector of two floats that the integer a holds as f16, low half first. Subnormal f16 values
  // are kept.
  kUnpackHalves,
  // a * b + c, as written, on integers that each hold two f16. Only with matrices, of either kind.
  kFmaHalves,

  kCompose,  // The vector of the 2 or 4 operands, or the cooperative sums that are all a.
  kExtract,  // Lane `immediate` of the vector a.

  // Global memory, at the byte address parameters[target] + 4 * (a + immediate), where both terms
  // are sign-extended to 64 bits first. The address is a multiple of the size of the scalar or
  // vector that is moved. A launch never reads a word that it writes.
  kLoadGlobal,
  kStoreGlobal,  // Stores b.

  // variables[target]. The index operands select within it: none for a local; an element for a
  // shared array; or, in a store, an element and then one lane of it. Indices are in range.
  kLoad,   // All operands are indices.
  kStore,  // Stores the last operand; those before it are indices.

  // The scalar a of the thread whose lane is this one's xor `immediate`, which is less than the
  // subgroup width. All threads of the subgroup reach it together.
  kShuffleXor,
  // Waits for all threads of the block, and makes their stores to shared memory visible.
  kBarrier,

  // Fragments: matrices whose cells lie in known threads of a subgroup of 32, all of which reach
  // these together. Lane 4g + t holds row g, columns 2t and 2t + 1 of each 8 by 8 part, as two
  // 16-bit floats in an integer or as two f32.
  //
  // c + a * transpose(b), in f16, or in bf16 if `immediate` is 1. The parts of a (16 by 16) are top
  // left, bottom left, top right, bottom right; of b (8 by 16), left and right; of c, top and
  // bottom.
  kMultiplyFragments,
  // Four parts, each transposed. Row r of part i is the element a of lane 8i + r, in the shared
  // array variables[target], of four integers.
  kLoadTransposed,
  // With fragments: starts to copy 16 bytes, addressed as in kLoadGlobal, to element b of the
  // shared array variables[destination]. They count as stored at the thread's next kAwaitCopies.
  kCopyToShared,
  kAwaitCopies,

  // Cooperative matrices. All threads of the subgroup reach these together, with equal operands.
  //
  // The matrix whose rows, or columns, start at element a of the shared array variables[target] and
  // are `immediate` elements apart. An element is 16 bytes of any type.
  kLoadRows,
  kLoadColumns,
  kStoreRows,         // Stores b likewise.
  kMultiplyMatrices,  // c + a * b.
  kSubgroupBarrier,   // A kBarrier for the subgroup alone.

  // Where launches overlap, the next one may start once every block of this one has released it.
  kReleaseDependents,
  // Waits until the launch before this one has ended, and makes its stores visible.
  kAwaitDependencies,

  // Runs `body` if the Boolean a holds.
  kIf,
  // for (int result = a; result < b; result += c) body. The result is visible only in the body.
  // Loops are already unrolled as far as is wanted: a printer asks for no more.
  kFor,
};

// Whether the result depends on nothing but the operands and where the thread is.
constexpr bool IsArithmetic(Op op) { return op < Op::kLoadGlobal; }
constexpr bool TouchesGlobal(Op op) {
  return op == Op::kLoadGlobal || op == Op::kStoreGlobal || op == Op::kCopyToShared;
}
constexpr bool LoadsVariable(Op op) {
  return op == Op::kLoad || op == Op::kLoadTransposed || op == Op::kLoadRows ||
         op == Op::kLoadColumns;
}

// An index into Function::value_types.
using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;

struct Statement;
using Region = std::vector<Statement>;

struct Statement {
  Op op;
  ValueId result = kNoValue;  // Stores, copies, waits and kIf have none.
  absl::InlinedVector<ValueId, 4> operands;
  int32_t immediate = 0;
  int32_t target = 0;  // The parameter or variable that is loaded or stored.
  int32_t destination = 0;
  Region body;  // Only in kIf and kFor.

  bool operator==(const Statement&) const = default;
};

// A kernel's parameter is the device address of a launch's argument, a multiple of 16.
enum class Access : uint8_t {
  // Read, and never written by any launch. They may be loaded before the dependency wait.
  kWeights,
  kRead,
  kWrite,  // It may be read too.
};

inline constexpr int kMaxParameters = 32;

enum class Storage : uint8_t {
  kLocal,   // One scalar for each thread, or one cooperative matrix.
  kShared,  // An array for each block, aligned to the size of its elements.
};

// Variables last for the whole kernel, and start with undefined contents.
struct Variable {
  Storage storage = Storage::kLocal;
  Type type;       // Of a local, or of an array's elements.
  int length = 1;  // In elements.

  int bytes() const { return 4 * type.lanes * length; }
  bool operator==(const Variable&) const = default;
};

struct Function {
  std::string name;  // An identifier that is unique in the plan.
  int threads = 0;   // Whole subgroups, at most 256.
  int subgroup_width = 0;
  std::vector<Access> parameters;
  std::vector<Variable> variables;
  std::vector<Type> value_types;  // Some may belong to no statement.
  Region body;

  // The sum over the shared arrays, with each rounded up to 16 bytes.
  int shared_bytes() const {
    int sum = 0;
    for (const Variable& variable : variables) {
      if (variable.storage == Storage::kShared) sum += (variable.bytes() + 15) / 16 * 16;
    }
    return sum;
  }
  bool operator==(const Function&) const = default;
};

}  // namespace llmc::simt
