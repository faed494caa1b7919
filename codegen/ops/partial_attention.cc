#include "codegen/ops/partial_attention.h"

namespace llmc::simt {

SoftmaxStep AdvanceSoftmax(const Team& team, const Floats& scores, Local& largest, Local& total) {
  const Float before = largest;
  Float now = before;
  for (const Float score : scores) now = Max(now, score);
  now = team.Max(now);

  SoftmaxStep step{.decay = Exp2(before - now)};
  Float sum = total * step.decay;
  for (const Float score : scores) sum = sum + step.weights.emplace_back(Exp2(score - now));
  largest = now;
  total = sum;
  return step;
}

PartialAttention Merge(const std::vector<PartialAttention>& parts) {
  if (parts.size() == 1) return parts[0];
  PartialAttention merged{parts[0].largest, 0, Floats(parts[0].sums.size())};
  for (size_t i = 1; i < parts.size(); ++i) merged.largest = Max(merged.largest, parts[i].largest);
  for (const PartialAttention& part : parts) {
    const Float weight = Exp2(part.largest - merged.largest);
    merged.total = Fma(part.total, weight, merged.total);
    for (size_t i = 0; i < part.sums.size(); ++i)
      merged.sums[i] = Fma(part.sums[i], weight, merged.sums[i]);
  }
  return merged;
}

PartialAttention MergeLanes(const PartialAttention& own, const Team& team, int stride) {
  if (stride >= team.size()) return own;
  const Float largest = team.Max(Floats{own.largest}, stride)[0];
  Floats terms = own.sums;
  terms.push_back(own.total);
  for (Float& term : terms) term = term * Exp2(own.largest - largest);
  terms = team.Sum(terms, stride);
  return {largest, terms.back(), {terms.begin(), terms.end() - 1}};
}

}  // namespace llmc::simt
