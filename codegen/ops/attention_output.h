// Where a flash attention kernel leaves its results. If blocks split a query's positions, each
// leaves its part in scratch, and a second launch merges them.
#pragma once

#include "codegen/ops/lowering.h"
#include "codegen/ops/partial_attention.h"

namespace llmc::simt {

// A query head of a token.
struct Query {
  Int token;
  Int head;
};

class AttentionOutput {
 public:
  AttentionOutput(const AttentionTask& task, int splits, StepRange range, Lowering& lowering);

  // The sums are 2 or 4 columns of the head, from a multiple of that. Those past its end are
  // dropped.
  void Store(const Query& query, Int split, Int column, const PartialAttention& part) const;
  // Adds the launch, if one is needed, that follows the kernel's.
  void AddMerge() const;

 private:
  void StoreResult(const Query& query, Int column, const PartialAttention& whole) const;
  PartialAttention Load(const Query& query, Int split, Int column) const;
  Int RowOf(const Query& query) const { return query.token * heads_.heads + query.head; }

  const AttentionTask& task_;
  const Heads& heads_;
  int splits_;
  StepRange range_;
  Lowering& lowering_;
  int softmaxes_ = -1;  // [query][split]: the largest score, and the total of the weights.
  int sums_ = -1;       // [query][split][column]
};

}  // namespace llmc::simt
