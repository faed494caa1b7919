// An overflow inside a model must end in an error, never in plausible logits.
#pragma once

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace llmc {

bool AllFinite(absl::Span<const float> values);

absl::Status NotFiniteError();

}  // namespace llmc
