#include "frontend/safetensors/safetensors_file.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <set>
#include <string>

#include "base/status.h"
#include "frontend/json.h"
#include "frontend/model_file.h"

namespace llmc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSingleFileName = "model.safetensors";
constexpr std::string_view kIndexName = "model.safetensors.index.json";
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.

// A file is the header's size in 8 bytes, the header, which is a JSON object, and the data.
absl::StatusOr<std::string_view> FindHeader(const std::string& path, std::string_view file) {
  uint64_t size = 0;
  if (file.size() <= sizeof(size)) return CutOffError(path);
  std::memcpy(&size, file.data(), sizeof(size));
  file.remove_prefix(sizeof(size));
  if (size > kMaxHeaderBytes || !file.starts_with('{')) {
    return Invalid(path, " is not a safetensors file");
  }
  if (size > file.size()) return CutOffError(path);
  return file.substr(0, size);
}

absl::StatusOr<std::vector<StoredTensor>> ReadOneFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const MappedFile> file, OpenModelFile(path));
  ASSIGN_OR_RETURN(const std::string_view header_text, FindHeader(path, file->text()));
  const absl::Span<const uint8_t> data =
      file->bytes().subspan(sizeof(uint64_t) + header_text.size());
  std::vector<StoredTensor> tensors;
  try {
    const nlohmann::json header = nlohmann::json::parse(header_text);
    for (const auto& [name, record] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [begin, end] = record.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
      if (begin > end || end > data.size()) return CutOffError(path);
      tensors.push_back({.name = name,
                         .shape = record.at("shape").get<std::vector<int64_t>>(),
                         .type = record.at("dtype").get<std::string>(),
                         .path = path,
                         .file = file,
                         .data = data.subspan(begin, end - begin)});
    }
  } catch (const nlohmann::json::exception&) {
    return Invalid(path, " has a damaged header; download it again");
  }
  return tensors;
}

absl::StatusOr<std::set<std::string>> ReadShardNames(const fs::path& folder) {
  const std::string path = folder / kIndexName;
  ASSIGN_OR_RETURN(nlohmann::json index, ReadJson(path));
  std::set<std::string> names;
  for (const nlohmann::json& name : index["weight_map"]) {
    if (!name.is_string() || name.get<std::string>().find('/') != std::string::npos) {
      return Invalid(path, ": weight_map must name files in the same folder");
    }
    names.insert(name.get<std::string>());
  }
  if (names.empty()) return Invalid(path, ": weight_map is missing");
  return names;
}

absl::StatusOr<std::vector<StoredTensor>> ReadShards(const fs::path& folder,
                                                     const std::set<std::string>& names) {
  std::vector<StoredTensor> tensors;
  for (const std::string& name : names) {
    const std::string path = folder / name;
    if (!Exists(path)) return Invalid("a part of the model is missing: ", path);
    ASSIGN_OR_RETURN(std::vector<StoredTensor> shard, ReadOneFile(path));
    std::ranges::move(shard, std::back_inserter(tensors));
  }
  return tensors;
}

}  // namespace

absl::StatusOr<std::vector<StoredTensor>> ReadSafetensorsFolder(const fs::path& folder) {
  if (Exists(folder / kSingleFileName)) return ReadOneFile(folder / kSingleFileName);
  if (!Exists(folder / kIndexName)) {
    return Invalid(folder.string(), " has neither ", kSingleFileName, " nor ", kIndexName,
                   "; download the weights as safetensors");
  }
  ASSIGN_OR_RETURN(const std::set<std::string> shards, ReadShardNames(folder));
  return ReadShards(folder, shards);
}

absl::StatusOr<std::vector<StoredTensor>> ReadSafetensors(const fs::path& path) {
  const fs::path folder = path.parent_path();
  if (!Exists(folder / kIndexName)) return ReadOneFile(path);
  ASSIGN_OR_RETURN(const std::set<std::string> shards, ReadShardNames(folder));
  return shards.contains(path.filename()) ? ReadShards(folder, shards) : ReadOneFile(path);
}

}  // namespace llmc
