// Passes that sum up a long row, such as the logits of a whole vocabulary.
#pragma once

#include <cmath>

#include "absl/types/span.h"

namespace llmc::cpu {

bool AllFinite(absl::Span<const float> values);

// `logits` is not empty.
float Highest(absl::Span<const float> logits);

// The sum of exp((logit - highest) * sharpness), over the logits above `floor`. None is above
// `highest`.
float SumOfWeights(absl::Span<const float> logits, float highest, float sharpness,
                   float floor = -INFINITY);

}  // namespace llmc::cpu
