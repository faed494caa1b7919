#include "frontend/safetensors/describe_folder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "frontend/model_file.h"
#include "frontend/models/family.h"
#include "frontend/safetensors/config_file.h"
#include "frontend/safetensors/safetensors_file.h"
#include "frontend/settings.h"

namespace llmc {
namespace {

namespace fs = std::filesystem;

// In Hugging Face's cache, a folder is models--OWNER--NAME/snapshots/COMMIT.
std::string ModelName(const fs::path& given) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(given, ignored);
  if (folder.parent_path().filename() != "snapshots") return folder.filename();
  const std::string repository = folder.parent_path().parent_path().filename();
  return absl::StrReplaceAll(absl::StripPrefix(repository, "models--"), {{"--", "/"}});
}

// Turns "blk.3.attn_q.weight" into "layers.3.self_attn.q_proj.weight", for example.
TensorLocation Locate(const FolderNames& names, std::string_view canonical) {
  std::string layer;
  if (absl::ConsumePrefix(&canonical, "blk.")) {
    const size_t index_length = canonical.find('.') + 1;
    layer = absl::StrCat(names.layer_prefix, canonical.substr(0, index_length));
    canonical.remove_prefix(index_length);
  }
  const std::string_view module = canonical.substr(0, canonical.find('.'));
  const auto alias = std::ranges::find(names.modules, module, &ModuleAlias::canonical);
  if (alias == names.modules.end()) return {absl::StrCat(layer, canonical)};
  return {absl::StrCat(layer, alias->stored, canonical.substr(module.size())), alias->arrangement};
}

void DropBuffers(const FolderNames& names, StoredTensors& tensors) {
  for (const std::string_view suffix : names.buffers) {
    std::erase_if(tensors, [&](const auto& entry) { return entry.first.ends_with(suffix); });
  }
}

// A tied matrix may be saved under either name or under both. Like transformers, this unties two
// that differ.
void ResolveTiedOutput(Description& description) {
  StoredTensors& tensors = description.tensors;
  const auto output = tensors.find(description.locate("output.weight").key);
  if (!description.hyperparameters.tied_output || output == tensors.end()) return;
  const StoredTensor& embedding =
      tensors.try_emplace(description.locate("token_embd.weight").key, output->second)
          .first->second;
  description.hyperparameters.tied_output = embedding.data == output->second.data;
  if (description.hyperparameters.tied_output) tensors.erase(output);
}

absl::Status ApplyConfig(const fs::path& path, Description& description) {
  ASSIGN_OR_RETURN(const Metadata metadata, ReadConfig(path));
  ASSIGN_OR_RETURN(description.family, FindFamily(metadata, "model_type"));
  Settings config(metadata);
  if (config.Has("quantization_config")) {
    return Unsupported(path.string(), ": quantization_config is not supported; ",
                       "use the unquantized model, or a GGUF of it");
  }
  config.SupportOnly<bool>("is_causal", {true});
  description.hyperparameters = description.family->read_config(config);
  description.end_tokens = config.Integers("eos_token_id");
  return config.status();
}

absl::Status ApplyGenerationConfig(const fs::path& path, Description& description) {
  if (!Exists(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Metadata metadata, ReadConfig(path));
  Settings config(metadata);
  std::ranges::copy(config.Integers("eos_token_id"), std::back_inserter(description.end_tokens));
  SamplingDefaults& sampling = description.sampling;
  sampling.temperature = config.GetIfPresent<float>("temperature");
  sampling.top_k = config.GetIfPresent<int64_t>("top_k");
  sampling.top_p = config.GetIfPresent<float>("top_p");
  sampling.min_p = config.GetIfPresent<float>("min_p");
  sampling.repeat_penalty = config.GetIfPresent<float>("repetition_penalty");
  if (!config.Get<bool>("do_sample", true)) sampling.temperature = 0;
  return config.status();
}

}  // namespace

absl::StatusOr<Description> DescribeFolder(const fs::path& folder,
                                           const std::optional<fs::path>& weights_file) {
  Description description{.path = weights_file.value_or(folder), .name = ModelName(folder)};
  if (!Exists(folder / "config.json")) {
    return Invalid(folder.string(), " has no config.json; ",
                   "give a whole Hugging Face folder, or the path of a GGUF file");
  }
  RETURN_IF_ERROR(ApplyConfig(folder / "config.json", description));
  RETURN_IF_ERROR(ApplyGenerationConfig(folder / "generation_config.json", description));

  const FolderNames& names = description.family->folder_names;
  ASSIGN_OR_RETURN(std::vector<StoredTensor> tensors,
                   weights_file ? ReadSafetensors(*weights_file) : ReadSafetensorsFolder(folder));
  ASSIGN_OR_RETURN(description.tensors, KeyByName(std::move(tensors), names.optional_prefix));
  description.locate = [&names](std::string_view name) { return Locate(names, name); };
  DropBuffers(names, description.tensors);
  ResolveTiedOutput(description);
  return description;
}

}  // namespace llmc
