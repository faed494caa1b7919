#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "base/status.h"
#include "frontend/metadata.h"

namespace llmc {

// Far above any real model's sizes, and low enough that no product of two overflows.
inline constexpr int64_t kMaxCount = 1 << 24;

// Reads and checks many settings in a row. The first error sticks in status(), and a read that
// fails yields a harmless value, so callers check once at the end.
class Settings {
 public:
  // Every key is looked up with `prefix` before it.
  explicit Settings(const Metadata& metadata, std::string prefix = "")
      : metadata_(metadata), prefix_(std::move(prefix)) {}

  bool Has(std::string_view key) const { return metadata_.Has(FullKey(key)); }

  // Without `if_absent`, the setting is required.
  template <typename T>
  T Get(std::string_view key, std::optional<T> if_absent = std::nullopt) {
    if (if_absent && !Has(key)) return *if_absent;
    return Unwrap(metadata_.Get<T>(FullKey(key)));
  }

  template <typename T>
  std::optional<T> GetIfPresent(std::string_view key) {
    return Has(key) ? std::optional(Get<T>(key)) : std::nullopt;
  }

  // One integer or a list of them. Empty if absent.
  std::vector<int64_t> Integers(std::string_view key);
  // An integer from 1 to kMaxCount.
  int64_t Count(std::string_view key, std::optional<int64_t> if_absent = std::nullopt);
  // A finite number above zero.
  float Positive(std::string_view key, std::optional<float> if_absent = std::nullopt);

  // Refuses the model if the setting is present with any other value.
  template <typename T>
  void SupportOnly(std::string_view key, std::initializer_list<T> values) {
    if (!Has(key)) return;
    const T value = Get<T>(key);
    if (!absl::c_linear_search(values, value)) Refuse(key, Spell(value));
  }

  // Records that the setting, with this value if one is given, is not supported.
  void Refuse(std::string_view key, std::string_view value = "");

  const absl::Status& status() const { return status_; }

 private:
  std::string FullKey(std::string_view key) const { return absl::StrCat(prefix_, key); }
  static std::string Spell(bool value) { return value ? "true" : "false"; }
  static std::string Spell(const auto& value) { return absl::StrCat(value); }

  template <typename T>
  T Unwrap(absl::StatusOr<T> result) {
    status_.Update(result.status());
    return std::move(result).value_or(T{});
  }

  const Metadata& metadata_;
  std::string prefix_;
  absl::Status status_;
};

}  // namespace llmc
