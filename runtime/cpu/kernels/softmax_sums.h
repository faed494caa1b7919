// The passes over a whole vocabulary that sampling needs.
#pragma once

#include "absl/types/span.h"

namespace llmc::cpu {

// `logits` is not empty.
float Highest(absl::Span<const float> logits);

// The sum of exp((logit - highest) * sharpness). No logit is above `highest`.
float SumOfWeights(absl::Span<const float> logits, float highest, float sharpness);

}  // namespace llmc::cpu
