#include "frontend/settings.h"

#include <cmath>

namespace llmc {

std::vector<int64_t> Settings::Integers(std::string_view key) {
  if (!Has(key)) return {};
  return Unwrap(metadata_.GetList<int64_t>(FullKey(key)));
}

int64_t Settings::Count(std::string_view key, std::optional<int64_t> if_absent) {
  const int64_t value = Get(key, if_absent);
  if (value >= 1 && value <= kMaxCount) return value;
  status_.Update(Invalid(metadata_.source(), ": ", FullKey(key), " is ", value,
                         ", but must be from 1 to ", kMaxCount));
  return 1;
}

float Settings::Positive(std::string_view key, std::optional<float> if_absent) {
  const float value = Get(key, if_absent);
  if (std::isfinite(value) && value > 0) return value;
  status_.Update(
      Invalid(metadata_.source(), ": ", FullKey(key), " is ", value, ", but must be positive"));
  return 1;
}

void Settings::Refuse(std::string_view key, std::string_view value) {
  status_.Update(Unsupported(metadata_.source(), ": ", FullKey(key), value.empty() ? "" : " = ",
                             value, " is not supported"));
}

}  // namespace llmc
