#include "frontend/import.h"

#include <filesystem>
#include <set>
#include <utility>

#include "base/status.h"
#include "frontend/gguf/describe_gguf.h"
#include "frontend/gguf/gguf_file.h"
#include "frontend/models/family.h"
#include "frontend/safetensors/describe_folder.h"
#include "frontend/tokenizer/import.h"

namespace llmc {
namespace {

namespace fs = std::filesystem;

std::vector<int32_t> EndTokens(const Description& description,
                               const schema::TokenizerT* tokenizer) {
  std::set<int64_t> tokens(description.end_tokens.begin(), description.end_tokens.end());
  if (tokenizer != nullptr) {
    for (const int32_t token : EndTokensOf(*tokenizer)) tokens.insert(token);
  }
  // Configs often inherit an id that their own vocabulary does not have.
  return {tokens.lower_bound(0), tokens.lower_bound(description.hyperparameters.vocabulary)};
}

absl::StatusOr<Model> Build(const Description& description,
                            std::unique_ptr<schema::TokenizerT> tokenizer) {
  ModelBuilder builder(description);
  const ir::Value logits = description.family->logits(builder);
  ASSIGN_OR_RETURN(Model model, std::move(builder).Finish(logits));
  model.info.name = description.name;
  model.info.family = description.family->name;
  model.info.vocabulary_size = static_cast<int32_t>(description.hyperparameters.vocabulary);
  model.info.context_length = static_cast<int32_t>(description.hyperparameters.context);
  model.info.context_is_fixed = description.family->context_is_fixed;
  model.info.end_tokens = EndTokens(description, tokenizer.get());
  model.info.sampling = std::make_unique<SamplingDefaults>(description.sampling);
  model.tokenizer = std::move(tokenizer);
  return model;
}

absl::StatusOr<Model> ImportGguf(const std::string& path) {
  ASSIGN_OR_RETURN(const GgufFile gguf, ReadGguf(path));
  ASSIGN_OR_RETURN(const Description description, DescribeGguf(gguf));
  ASSIGN_OR_RETURN(auto tokenizer, ImportGgufTokenizer(gguf.metadata));
  return Build(description, std::move(tokenizer));
}

absl::StatusOr<Model> ImportFolder(const fs::path& folder,
                                   const std::optional<fs::path>& weights_file) {
  ASSIGN_OR_RETURN(const Description description, DescribeFolder(folder, weights_file));
  ASSIGN_OR_RETURN(auto tokenizer, ImportFolderTokenizer(folder));
  return Build(description, std::move(tokenizer));
}

// The Hugging Face folder that a path stands for, if it stands for one.
std::optional<fs::path> FolderOf(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return path;
  if (!path.ends_with(".safetensors")) return std::nullopt;
  // Links are not followed: in a cache they lead away from the model's other files.
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

}  // namespace

absl::StatusOr<Model> ImportModel(const std::string& path) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot open ", path));
  const std::optional<fs::path> folder = FolderOf(path);
  if (!folder) return ImportGguf(path);
  return ImportFolder(*folder, is_folder ? std::nullopt : std::optional<fs::path>(path));
}

absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ImportTokenizer(const std::string& path) {
  if (const std::optional<fs::path> folder = FolderOf(path)) return ImportFolderTokenizer(*folder);
  ASSIGN_OR_RETURN(const GgufFile gguf, ReadGguf(path));
  return ImportGgufTokenizer(gguf.metadata);
}

}  // namespace llmc
