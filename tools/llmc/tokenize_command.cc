#include <memory>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "frontend/import.h"
#include "runtime/plan/plan_file.h"
#include "runtime/text/tokenizer.h"
#include "tools/llmc/commands.h"
#include "tools/llmc/input.h"
#include "tools/output.h"

namespace llmc {
namespace {

absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ReadTokenizer(const std::string& path) {
  if (!IsPlan(path)) return ImportTokenizer(path);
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
