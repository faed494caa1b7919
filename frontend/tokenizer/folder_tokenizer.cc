// Reads tokenizer.json, the format of Hugging Face's tokenizers library.
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "frontend/json.h"
#include "frontend/tokenizer/import.h"
#include "frontend/tokenizer/split_patterns.h"
#include "frontend/tokenizer/tables.h"
#include "runtime/text/vocabulary.h"

namespace llmc {
namespace {

using nlohmann::json;
using schema::SpacePrefix;
using schema::WordModel;

constexpr int64_t kMaxTokens = 1 << 22;

// An absent member is null.
const json& Member(const json& object, const char* key) {
  static const json kNull;
  return object.contains(key) ? object.at(key) : kNull;
}

// An absent flag is neither.
bool IsOn(const json& object, const char* key) { return Member(object, key) == json(true); }
bool IsOff(const json& object, const char* key) { return Member(object, key) == json(false); }

bool IsMarker(const json& text) { return text == std::string(kSpaceMarker); }

absl::Status Refuse(std::string_view stage, const json& step, std::string_view detail = "") {
  return Unsupported("the ", stage, " ", Member(step, "type").dump(), detail, " is not supported");
}

// The steps of a stage, which may be none, one, or a Sequence that lists them under `key`.
std::vector<const json*> StepsOf(const json& stage, const char* key) {
  std::vector<const json*> steps;
  for (std::vector<const json*> pending = {&stage}; !pending.empty();) {
    const json& step = *pending.back();
    pending.pop_back();
    if (Member(step, "type") == "Sequence") {
      const json& inner = step.at(key);
      for (size_t i = inner.size(); i > 0; --i) pending.push_back(&inner.at(i - 1));
    } else if (!step.is_null()) {
      steps.push_back(&step);
    }
  }
  return steps;
}

absl::Status Place(int64_t id, SourceToken token, std::vector<SourceToken>& tokens) {
  if (id < 0 || id >= kMaxTokens) {
    return Invalid("the token id ", id, " is not from 0 to ", kMaxTokens - 1);
  }
  if (id >= tokens.size()) tokens.resize(id + 1);
  tokens[id] = std::move(token);
  return absl::OkStatus();
}

absl::Status PlaceAdded(int64_t id, const json& token, std::vector<SourceToken>& tokens) {
  if (IsOn(token, "single_word")) {
    return Unsupported("single_word, on the token ", token.at("content").dump(),
                       ", is not supported");
  }
  return Place(id,
               {.spelling = token.at("content"),
                .role = IsOn(token, "special") ? TokenRole::kControl : TokenRole::kAdded,
                .is_normalized = IsOn(token, "normalized"),
                .strips_left = IsOn(token, "lstrip"),
                .strips_right = IsOn(token, "rstrip")},
               tokens);
}

// A member of the wrong type, or a missing one that is needed, throws json::exception.
class JsonTokenizerReader {
 public:
  JsonTokenizerReader(const json& file, const json& config, schema::TokenizerT& tokenizer)
      : file_(file), model_(file.at("model")), config_(config), tokenizer_(tokenizer) {}

  absl::Status Read() {
    RETURN_IF_ERROR(CheckModel());
    for (const json* step : StepsOf(Member(file_, "normalizer"), "normalizers")) {
      RETURN_IF_ERROR(ReadNormalizer(*step));
    }
    for (const json* step : StepsOf(Member(file_, "pre_tokenizer"), "pretokenizers")) {
      RETURN_IF_ERROR(ReadPreTokenizer(*step));
    }
    RETURN_IF_ERROR(ChooseWordModel());
    ASSIGN_OR_RETURN(std::vector<SourceToken> tokens, ReadTokens());
    TokenTables tables(std::move(tokens), marks_spaces_ && IsOn(model_, "byte_fallback"));
    RETURN_IF_ERROR(ReadMerges(tables));
    ReadNamedTokens(tables);
    for (const json* step : StepsOf(Member(file_, "post_processor"), "processors")) {
      RETURN_IF_ERROR(ReadPostProcessor(*step));
    }
    return std::move(tables).WriteTo(tokenizer_);
  }

 private:
  absl::Status CheckModel() const {
    // Early files name no type, and of their models only BPE has merges.
    const json& type = Member(model_, "type");
    if (type.is_null() ? !model_.contains("merges") : type != "BPE") {
      return Refuse("tokenizer model", model_);
    }
    for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
      const json& value = Member(model_, key);
      if (!value.is_null() && value != json("") && value != 0) {
        return Unsupported("BPE with ", key, " is not supported");
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadNormalizer(const json& step) {
    const json& type = step.at("type");
    if (type == "NFC") {
      tokenizer_.normalization = schema::Normalization::kNfc;
    } else if (type == "Prepend" && IsMarker(step.at("prepend"))) {
      tokenizer_.space_prefix = SpacePrefix::kEvery;
    } else if (type == "Replace" && Member(step.at("pattern"), "String") == " " &&
               IsMarker(step.at("content"))) {
      marks_spaces_ = true;
    } else {
      return Refuse("normalizer", step);
    }
    return absl::OkStatus();
  }

  absl::Status ReadPreTokenizer(const json& step) {
    const json& type = step.at("type");
    // Our patterns see the text itself, never its spelling in the vocabulary's alphabet.
    if (maps_bytes_ || (marks_spaces_ && type != "Digits")) {
      return Refuse("pre-tokenizer", step, ", after spaces have been rewritten,");
    }
    if (type == "ByteLevel") return ReadByteLevel(step);
    if (type == "Metaspace") return ReadMetaspace(step);
    if (type == "Split") return ReadSplit(step);
    if (type != "Digits") return Refuse("pre-tokenizer", step);
    tokenizer_.split_patterns.emplace_back(IsOn(step, "individual_digits") ? kDigitPattern
                                                                           : kNumberPattern);
    return absl::OkStatus();
  }

  absl::Status ReadByteLevel(const json& step) {
    maps_bytes_ = true;
    if (IsOn(step, "add_prefix_space")) {
      RETURN_IF_ERROR(SetSpacePrefix(step, SpacePrefix::kEveryThatLacksOne));
    }
    if (!IsOff(step, "use_regex")) tokenizer_.split_patterns.emplace_back(kGpt2Pattern);
    return absl::OkStatus();
  }

  absl::Status ReadMetaspace(const json& step) {
    if (!IsMarker(step.at("replacement"))) {
      return Refuse("pre-tokenizer", step, ", with this replacement,");
    }
    marks_spaces_ = true;
    const json& scheme = Member(step, "prepend_scheme");
    if (scheme != "never" && !IsOff(step, "add_prefix_space")) {
      RETURN_IF_ERROR(SetSpacePrefix(step, scheme == "first" ? SpacePrefix::kFirstIfItLacksOne
                                                             : SpacePrefix::kEveryThatLacksOne));
    }
    if (!IsOff(step, "split")) tokenizer_.split_patterns.emplace_back(" [^ ]*");
    return absl::OkStatus();
  }

  absl::Status SetSpacePrefix(const json& step, SpacePrefix prefix) {
    if (!tokenizer_.split_patterns.empty()) {
      return Refuse("pre-tokenizer", step, ", adding spaces after another has split the text,");
    }
    if (tokenizer_.space_prefix == SpacePrefix::kNone) tokenizer_.space_prefix = prefix;
    return absl::OkStatus();
  }

  absl::Status ReadSplit(const json& step) {
    // Keeping only the matches is how converters from tiktoken, whose patterns leave no gaps, say
    // it.
    const json& behavior = step.at("behavior");
    if (behavior != "Isolated" && (behavior != "Removed" || !IsOn(step, "invert"))) {
      return Refuse("pre-tokenizer", step, absl::StrCat(" with behavior ", behavior.dump()));
    }
    const json& pattern = Member(step.at("pattern"), "Regex");
    if (pattern.is_null()) return Refuse("pre-tokenizer", step, " on a fixed string");
    tokenizer_.split_patterns.push_back(pattern);
    return absl::OkStatus();
  }

  absl::Status ChooseWordModel() {
    if (!maps_bytes_ && !marks_spaces_) {
      return Unsupported("BPE with neither ByteLevel nor Metaspace is not supported");
    }
    tokenizer_.word_model = maps_bytes_ ? WordModel::kBytePairs : WordModel::kCharacterPairs;
    tokenizer_.prefers_whole_words = IsOn(model_, "ignore_merges");
    tokenizer_.fuses_unknown = IsOn(model_, "fuse_unk");
    if (!marks_spaces_ || tokenizer_.space_prefix == SpacePrefix::kNone) return absl::OkStatus();
    // For these, transformers puts the configuration before tokenizer.json.
    if (IsOff(config_, "add_prefix_space")) {
      tokenizer_.space_prefix = SpacePrefix::kNone;
    } else if (IsOff(config_, "legacy")) {
      tokenizer_.space_prefix = SpacePrefix::kFirstIfItLacksOne;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<SourceToken>> ReadTokens() const {
    std::vector<SourceToken> tokens;
    for (const auto& [spelling, id] : model_.at("vocab").get_ref<const json::object_t&>()) {
      RETURN_IF_ERROR(Place(id, {spelling, TokenRole::kNormal}, tokens));
    }
    for (const json& token : Member(file_, "added_tokens")) {
      RETURN_IF_ERROR(PlaceAdded(token.at("id"), token, tokens));
    }
    for (const auto& entry : Member(config_, "added_tokens_decoder").items()) {
      int64_t id = 0;
      if (!absl::SimpleAtoi(entry.key(), &id)) continue;
      RETURN_IF_ERROR(PlaceAdded(id, entry.value(), tokens));
    }
    return tokens;
  }

  absl::Status ReadMerges(TokenTables& tables) const {
    for (const json& merge : model_.at("merges")) {
      if (merge.is_string()) {
        RETURN_IF_ERROR(tables.AddMerge(merge.get<std::string_view>()));
      } else {
        tables.AddMerge(merge.at(0).get<std::string_view>(), merge.at(1).get<std::string_view>());
      }
    }
    return absl::OkStatus();
  }

  void ReadNamedTokens(const TokenTables& tables) {
    const auto id_of = [&](const json& name) {
      const json& spelling = name.is_object() ? name.at("content") : name;
      return spelling.is_null() ? kNoToken : tables.IdOf(spelling.get<std::string_view>());
    };
    tokenizer_.unknown_token = id_of(Member(model_, "unk_token"));
    tokenizer_.bos_token = id_of(Member(config_, "bos_token"));
    tokenizer_.eos_token = id_of(Member(config_, "eos_token"));
  }

  // As in transformers, this alone says whether BOS and EOS are added.
  absl::Status ReadPostProcessor(const json& step) {
    if (step.at("type") == "ByteLevel") return absl::OkStatus();  // It changes only offsets.
    if (step.at("type") != "TemplateProcessing") return Refuse("post-processor", step);
    bool is_after_text = false;
    for (const json& item : step.at("single")) {
      if (item.contains("Sequence")) {
        is_after_text = true;
        continue;
      }
      const json& name = item.at("SpecialToken").at("id");
      const json& ids = step.at("special_tokens").at(name.get<std::string>()).at("ids");
      bool& adds = is_after_text ? tokenizer_.adds_eos : tokenizer_.adds_bos;
      if (adds || ids.size() != 1) {
        return Refuse("post-processor", step, ", with several tokens on one side,");
      }
      adds = true;
      (is_after_text ? tokenizer_.eos_token : tokenizer_.bos_token) = ids.at(0);
    }
    return absl::OkStatus();
  }

  const json& file_;
  const json& model_;
  const json& config_;
  schema::TokenizerT& tokenizer_;
  bool maps_bytes_ = false;    // Whether tokens are spelled in GPT-2's alphabet of bytes.
  bool marks_spaces_ = false;  // Whether they have kSpaceMarker for a space.
};

// A link to a file that was never downloaded counts, so that reading it says what is wrong.
bool IsListed(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::exists(std::filesystem::symlink_status(path, error));
}

}  // namespace

absl::StatusOr<std::unique_ptr<schema::TokenizerT>> ImportFolderTokenizer(
    const std::string& folder) {
  const std::string path = std::filesystem::path(folder) / "tokenizer.json";
  const std::string config_path = std::filesystem::path(folder) / "tokenizer_config.json";
  if (!IsListed(path)) return nullptr;
  ASSIGN_OR_RETURN(const json file, ReadJson(path));
  json config;
  if (IsListed(config_path)) {
    ASSIGN_OR_RETURN(config, ReadJson(config_path));
  }
  auto tokenizer = std::make_unique<schema::TokenizerT>();
  try {
    RETURN_IF_ERROR(InContext(JsonTokenizerReader(file, config, *tokenizer).Read(), path));
  } catch (const json::exception& error) {
    return Invalid(path, " does not describe a tokenizer: ", error.what());
  }
  return tokenizer;
}

}  // namespace llmc
