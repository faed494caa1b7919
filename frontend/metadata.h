// A model's settings by key, whether they came from a GGUF header or from a JSON file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "base/status.h"

namespace llmc {

class Metadata {
 public:
  using Scalar = std::variant<bool, int64_t, double, std::string>;
  using List = std::vector<Scalar>;
  using Value = std::variant<Scalar, List>;

  // Errors begin with `source`, the file's path.
  explicit Metadata(std::string source = "") : source_(std::move(source)) {}

  const std::string& source() const { return source_; }
  bool Has(std::string_view key) const { return values_.contains(key); }
  // Returns false if the key already has a value.
  bool Add(std::string_view key, Value&& value) {
    return values_.try_emplace(key, std::move(value)).second;
  }

  // T is bool, int64_t, float or std::string. An integer also serves as a float.
  template <typename T>
  absl::StatusOr<T> Get(std::string_view key) const {
    ASSIGN_OR_RETURN(const Value* value, Find(key));
    const auto* scalar = std::get_if<Scalar>(value);
    if (scalar == nullptr) return Invalid(source_, ": ", key, " must be one value, not a list");
    return Convert<T>(key, *scalar);
  }

  template <typename T>
  absl::StatusOr<T> Get(std::string_view key, std::type_identity_t<T> if_absent) const {
    if (!Has(key)) return if_absent;
    return Get<T>(key);
  }

  // One value serves as a list of one.
  template <typename T>
  absl::StatusOr<std::vector<T>> GetList(std::string_view key) const {
    ASSIGN_OR_RETURN(const Value* value, Find(key));
    const auto* list = std::get_if<List>(value);
    std::vector<T> items;
    for (const Scalar& scalar : list != nullptr ? absl::MakeConstSpan(*list)
                                                : absl::MakeConstSpan(&std::get<0>(*value), 1)) {
      ASSIGN_OR_RETURN(T item, Convert<T>(key, scalar));
      items.push_back(std::move(item));
    }
    return items;
  }

 private:
  absl::StatusOr<const Value*> Find(std::string_view key) const {
    const auto found = values_.find(key);
    if (found == values_.end()) return Invalid(source_, ": ", key, " is missing");
    return &found->second;
  }

  template <typename T>
  absl::StatusOr<T> Convert(std::string_view key, const Scalar& scalar) const {
    if constexpr (std::is_same_v<T, float>) {
      if (const auto* real = std::get_if<double>(&scalar)) return static_cast<float>(*real);
      if (const auto* whole = std::get_if<int64_t>(&scalar)) return static_cast<float>(*whole);
    } else {
      if (const auto* value = std::get_if<T>(&scalar)) return *value;
    }
    return Invalid(source_, ": ", key, " must be ", Describe<T>());
  }

  template <typename T>
  static std::string_view Describe() {
    if (std::is_same_v<T, bool>) return "true or false";
    if (std::is_same_v<T, int64_t>) return "an integer";
    return std::is_same_v<T, float> ? "a number" : "a string";
  }

  std::string source_;
  absl::flat_hash_map<std::string, Value> values_;
};

}  // namespace llmc
