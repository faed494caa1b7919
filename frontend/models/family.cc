#include "frontend/models/family.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"

namespace llmc {

absl::StatusOr<const Family*> FindFamily(const Metadata& metadata, std::string_view key) {
  ASSIGN_OR_RETURN(const std::string name, metadata.Get<std::string>(key));
  std::vector<std::string_view> supported;
  for (const Family* family : {&kGpt2Family, &kLlamaFamily}) {
    if (family->name == name) return family;
    supported.push_back(family->name);
  }
  return Unsupported(metadata.source(), ": the model family '", name,
                     "' is not supported; the supported ones are ", absl::StrJoin(supported, ", "));
}

void RefuseSlidingWindow(Settings& settings, std::string_view key, int64_t context) {
  const auto window = settings.Get<int64_t>(key, 0);
  if (window > 0 && window < context) settings.Refuse(key, absl::StrCat(window));
}

}  // namespace llmc
