#include "frontend/description.h"

#include <utility>

#include "absl/strings/strip.h"
#include "base/status.h"

namespace llmc {

absl::StatusOr<StoredTensors> KeyByName(std::vector<StoredTensor> tensors,
                                        std::string_view optional_prefix) {
  StoredTensors keyed;
  for (StoredTensor& tensor : tensors) {
    std::string key(absl::StripPrefix(tensor.name, optional_prefix));
    if (keyed.contains(key)) {
      return Invalid(tensor.path, " is damaged: the tensor ", tensor.name, " appears twice");
    }
    keyed.emplace(std::move(key), std::move(tensor));
  }
  return keyed;
}

}  // namespace llmc
