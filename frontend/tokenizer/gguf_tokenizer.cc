#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "frontend/tokenizer/import.h"
#include "frontend/tokenizer/split_patterns.h"
#include "frontend/tokenizer/tables.h"
#include "runtime/text/vocabulary.h"

namespace llmc {
namespace {

using schema::WordModel;

std::string Key(std::string_view name) { return absl::StrCat("tokenizer.ggml.", name); }

// From a value of tokenizer.ggml.token_type. Byte tokens are known by their spelling.
TokenRole RoleOf(int64_t type) {
  enum : uint8_t { kUnknown = 2, kControl = 3, kUserDefined = 4, kUnused = 5 };
  if (type == kUnknown || type == kControl) return TokenRole::kControl;
  if (type == kUserDefined) return TokenRole::kAdded;
  return type == kUnused ? TokenRole::kUnused : TokenRole::kNormal;
}

class GgufTokenizerReader {
 public:
  GgufTokenizerReader(const Metadata& metadata, schema::TokenizerT& tokenizer)
      : metadata_(metadata), tokenizer_(tokenizer) {}

  absl::Status Read(std::string_view model) {
    const auto read_model = model == "llama"  ? &GgufTokenizerReader::ReadSentencePiece
                            : model == "gpt2" ? &GgufTokenizerReader::ReadBytePairs
                            : model == "bert" ? &GgufTokenizerReader::ReadWordPiece
                                              : nullptr;
    if (read_model == nullptr) {
      return Unsupported(metadata_.source(), ": the tokenizer model \"",
                         absl::Utf8SafeCEscape(model), "\" is not supported");
    }
    ASSIGN_OR_RETURN(std::vector<SourceToken> tokens, ReadTokens());
    TokenTables tables(std::move(tokens), /*byte_fallback=*/model == "llama");
    RETURN_IF_ERROR((this->*read_model)(tables));
    RETURN_IF_ERROR(ReadOverrides());
    return InContext(std::move(tables).WriteTo(tokenizer_), metadata_.source());
  }

 private:
  template <typename T>
  absl::StatusOr<std::vector<T>> ReadPerToken(std::string_view name) const {
    if (!metadata_.Has(Key(name))) return std::vector<T>(size_);
    ASSIGN_OR_RETURN(std::vector<T> values, metadata_.GetList<T>(Key(name)));
    if (values.size() == size_) return values;
    return Invalid(metadata_.source(), ": ", Key(name), " has ", values.size(), " entries for ",
                   size_, " tokens");
  }

  absl::StatusOr<std::vector<SourceToken>> ReadTokens() {
    ASSIGN_OR_RETURN(auto spellings, metadata_.GetList<std::string>(Key("tokens")));
    size_ = spellings.size();
    ASSIGN_OR_RETURN(const auto types, ReadPerToken<int64_t>("token_type"));
    // Phi-3's turn markers swallow the whitespace after them, and only its name says so.
    ASSIGN_OR_RETURN(const auto name, metadata_.Get<std::string>("general.name", ""));
    const bool is_phi3 =
        absl::StrContainsIgnoreCase(name, "phi-3") || absl::StrContainsIgnoreCase(name, "phi3");
    std::vector<SourceToken> tokens;
    for (size_t id = 0; id < size_; ++id) {
      std::string& spelling = spellings[id];
      const bool strips_right =
          is_phi3 && spelling != "<unk>" && spelling != "<s>" && spelling != "<|endoftext|>";
      tokens.push_back({.spelling = std::move(spelling),
                        .role = RoleOf(types[id]),
                        .strips_right = strips_right});
    }
    return tokens;
  }

  absl::Status ReadSentencePiece(TokenTables& tables) {
    tokenizer_.word_model = WordModel::kCharacterPairs;
    ASSIGN_OR_RETURN(const bool adds_space, metadata_.Get<bool>(Key("add_space_prefix"), true));
    if (adds_space) tokenizer_.space_prefix = schema::SpacePrefix::kEvery;
    tokenizer_.unknown_token = tables.IdOf("<unk>");
    tokenizer_.fuses_unknown = true;
    tokenizer_.bos_token = tables.IdOf("<s>");
    tokenizer_.eos_token = tables.IdOf("</s>");
    tokenizer_.adds_bos = true;
    ASSIGN_OR_RETURN(const auto scores, ReadPerToken<float>("scores"));
    if (std::ranges::any_of(scores, [](float score) { return std::isnan(score); })) {
      return Invalid(metadata_.source(), ": ", Key("scores"), " holds a NaN");
    }
    tables.AddMergesByScore(scores);
    return ReadId("unknown_token_id", tokenizer_.unknown_token);
  }

  absl::Status ReadBytePairs(TokenTables& tables) {
    tokenizer_.word_model = WordModel::kBytePairs;
    ASSIGN_OR_RETURN(const std::string name, ReadSplitName());
    absl::StatusOr<NamedSplit> split = FindNamedSplit(name);
    RETURN_IF_ERROR(InContext(split.status(), metadata_.source()));
    tokenizer_.split_patterns = std::move(split->patterns);
    tokenizer_.prefers_whole_words = split->prefers_whole_words;
    tokenizer_.adds_bos = split->adds_bos;
    if (split->composes) tokenizer_.normalization = schema::Normalization::kNfc;
    ASSIGN_OR_RETURN(const auto merges, metadata_.GetList<std::string>(Key("merges")));
    for (const std::string& merge : merges) {
      RETURN_IF_ERROR(InContext(tables.AddMerge(merge), metadata_.source()));
    }
    return absl::OkStatus();
  }

  // Old files have no name for their split, and a guess would silently give other ids.
  absl::StatusOr<std::string> ReadSplitName() const {
    if (metadata_.Has(Key("pre"))) return metadata_.Get<std::string>(Key("pre"));
    if (metadata_.Get<std::string>("general.architecture").value_or("") == "gpt2") return "gpt-2";
    return Invalid(metadata_.source(), ": ", Key("pre"), " is missing, so how to split words is ",
                   "unknown; use a newer GGUF or the model's Hugging Face folder");
  }

  absl::Status ReadWordPiece(TokenTables& tables) {
    tokenizer_.word_model = WordModel::kWordPiece;
    tokenizer_.normalization = schema::Normalization::kUncased;
    tokenizer_.split_patterns = {kBertPattern};
    tokenizer_.bos_token = tables.IdOf("[CLS]");
    tokenizer_.eos_token = tables.IdOf("[SEP]");
    tokenizer_.adds_bos = tokenizer_.adds_eos = true;
    return ReadId("unknown_token_id", tokenizer_.unknown_token);
  }

  // What the file says about BOS and EOS replaces what is usual for its model.
  absl::Status ReadOverrides() {
    RETURN_IF_ERROR(ReadId("bos_token_id", tokenizer_.bos_token));
    RETURN_IF_ERROR(ReadId("eos_token_id", tokenizer_.eos_token));
    ASSIGN_OR_RETURN(const bool adds_bos,
                     metadata_.Get<bool>(Key("add_bos_token"), tokenizer_.adds_bos));
    ASSIGN_OR_RETURN(const bool adds_eos,
                     metadata_.Get<bool>(Key("add_eos_token"), tokenizer_.adds_eos));
    tokenizer_.adds_bos = adds_bos && tokenizer_.bos_token != kNoToken;
    tokenizer_.adds_eos = adds_eos && tokenizer_.eos_token != kNoToken;
    return absl::OkStatus();
  }

  // Leaves `token` as it is if the key is absent or, as in some published files, names no token.
  absl::Status ReadId(std::string_view name, int32_t& token) const {
    ASSIGN_OR_RETURN(const int64_t id, metadata_.Get<int64_t>(Key(name), kNoToken));
    if (id >= 0 && id < size_) token = static_cast<int32_t>(id);
    return absl::OkStatus();
  }

  const Metadata& metadata_;
  schema::TokenizerT& tokenizer_;
  size_t size_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ImportGgufTokenizer(const Metadata& metadata) {
  ASSIGN_OR_RETURN(const auto model, metadata.Get<std::string>(Key("model"), "none"));
  if (model == "none" || model == "no_vocab") return nullptr;
  auto tokenizer = std::make_unique<schema::TokenizerT>();
  RETURN_IF_ERROR(GgufTokenizerReader(metadata, *tokenizer).Read(model));
  return tokenizer;
}

}  // namespace llmc
