// Passes that sum up a long row, such as the logits of a whole vocabulary.
#pragma once

#include "absl/types/span.h"

namespace llmc::cpu {

bool AllFinite(absl::Span<const float> values);

// `logits` is not empty.
float Highest(absl::Span<const float> logits);

// The sum of exp((logit - highest) * sharpness). No logit is above `highest`.
float SumOfWeights(absl::Span<const float> logits, float highest, float sharpness);

}  // namespace llmc::cpu
