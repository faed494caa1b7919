#include "frontend/safetensors/config_file.h"

#include <optional>
#include <utility>

#include "base/status.h"
#include "frontend/json.h"

namespace llmc {
namespace {

// No setting lies deeper, so what does is left out.
constexpr int kMaxDepth = 4;

std::optional<Metadata::Scalar> ToScalar(const nlohmann::json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  return std::nullopt;
}

Metadata::List ToList(const nlohmann::json& array) {
  Metadata::List list;
  for (const nlohmann::json& item : array) {
    if (std::optional<Metadata::Scalar> scalar = ToScalar(item)) list.push_back(*std::move(scalar));
  }
  return list;
}

void AddMembers(const nlohmann::json& object, const std::string& prefix, int depth, Metadata& out) {
  for (const auto& [name, value] : object.items()) {
    const std::string key = prefix + name;
    if (std::optional<Metadata::Scalar> scalar = ToScalar(value)) {
      out.Add(key, *std::move(scalar));
    } else if (value.is_array()) {
      out.Add(key, ToList(value));
    } else if (value.is_object() && !value.empty() && depth < kMaxDepth) {
      out.Add(key, Metadata::Scalar(true));
      AddMembers(value, key + ".", depth + 1, out);
    }
  }
}

}  // namespace

absl::StatusOr<Metadata> ReadConfig(const std::string& path) {
  ASSIGN_OR_RETURN(const nlohmann::json json, ReadJson(path));
  Metadata config(path);
  AddMembers(json, "", 0, config);
  return config;
}

}  // namespace llmc
