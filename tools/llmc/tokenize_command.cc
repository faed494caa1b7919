#include <filesystem>
#include <memory>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "frontend/gguf/gguf_file.h"
#include "frontend/tokenizer/import.h"
#include "runtime/plan/plan_file.h"
#include "runtime/text/tokenizer.h"
#include "tools/llmc/commands.h"
#include "tools/llmc/input.h"
#include "tools/output.h"

namespace llmc {
namespace {

// Reads no weights, so that it serves any family, and files that hold only a vocabulary.
absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ReadTokenizer(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return ImportFolderTokenizer(path);
  if (path.ends_with(".safetensors")) {
    return ImportFolderTokenizer(std::filesystem::absolute(path, ignored).parent_path());
  }
  if (!IsPlan(path)) {
    ASSIGN_OR_RETURN(const GgufFile gguf, ReadGguf(path));
    return ImportGgufTokenizer(gguf.metadata);
  }
  ASSIGN_OR_RETURN(const auto file, PlanFile::Open(path));
  if (!file->plan().tokenizer) return nullptr;
  return std::make_unique<schema::TokenizerT>(*file->plan().tokenizer);
}

}  // namespace

absl::Status TokenizeCommand::Run() const {
  ASSIGN_OR_RETURN(const auto data, ReadTokenizer(model));
  if (!data) return Invalid(model, " has no tokenizer");
  ASSIGN_OR_RETURN(const auto tokenizer, Tokenizer::Create(*data));
  ASSIGN_OR_RETURN(const std::string prompt, ReadPrompt(text));
  ASSIGN_OR_RETURN(const auto ids, tokenizer->Encode(prompt, {.add_bos_and_eos = !no_bos,
                                                              .parse_special = !no_parse_special}));
  return Print(absl::StrCat("[", absl::StrJoin(ids, ", "), "]\n"));
}

}  // namespace llmc
