// An overflow inside a model must end in an error, never in plausible logits.
#pragma once

#include "absl/status/status.h"

namespace llmc {

inline absl::Status NotFiniteError() {
  return absl::DataLossError(
      "the model gave values that are not finite; `llmc verify` checks the plan and finds the "
      "cause");
}

}  // namespace llmc
