// The two places where a matmul's input may lie.
#pragma once

#include <map>
#include <optional>

#include "codegen/kernel/memory.h"
#include "codegen/ops/encoded_rows.h"
#include "codegen/ops/lowering.h"

namespace llmc::simt {

// In scratch: the prologue runs once for each row, in a launch of its own.
class Activations final : public EncodedRows {
 public:
  // Adds the scratch, and the launch that fills it.
  Activations(const Prologue& prologue, InputFormat format, StepRange range, Lowering& lowering);

  int operand() const { return values_; }

  Ints LoadVector(Int row, Int vector) const override;
  Float Scale(Int row) const override;

 private:
  Floats LoadFactors(Int row, Int piece) const override;
  void StoreWords(Int row, Int word, const Ints& words) const override;
  void StoreFactors(Int row, Int piece, const Floats& factors) const override;

  int values_;
  int factors_ = -1;  // Each piece's for int8, and each row's scale for f16.
};

// Makes a task's Activations for one range of steps, in each format when it is first asked for.
class ActivationsByFormat {
 public:
  ActivationsByFormat(const Prologue& prologue, StepRange range, Lowering& lowering)
      : prologue_(prologue), range_(range), lowering_(lowering) {}

  // A first call adds a launch, so it cannot come from a kernel's body.
  const Activations& In(InputFormat format) {
    return made_.try_emplace(format, prologue_, format, range_, lowering_).first->second;
  }

 private:
  const Prologue& prologue_;
  StepRange range_;
  Lowering& lowering_;
  std::map<InputFormat, Activations> made_;
};

// In shared memory: the step's only row, for which every block runs the prologue itself.
class StagedRow final : public EncodedRows {
 public:
  // The row may be read after the next barrier.
  StagedRow(const Prologue& prologue, InputFormat format);

  Ints LoadVector(Int /*row*/, Int vector) const override { return words_.Load(vector); }
  Float Scale(Int /*row*/) const override { return scale_; }

 private:
  Floats LoadFactors(Int /*row*/, Int piece) const override { return factors_->Load(piece); }
  void StoreWords(Int row, Int word, const Ints& words) const override;
  void StoreFactors(Int /*row*/, Int piece, const Floats& factors) const override {
    factors_->Store(piece, factors);
  }

  Shared<Int> words_;
  std::optional<Shared<Float>> factors_;
  Float scale_;
};

}  // namespace llmc::simt
