// tests/oracles/tokenizer_cases.py writes cases.json, with the ids of Hugging Face's tokenizers.
#include "frontend/tokenizer/import.h"

#include <cmath>

#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"
#include "tests/frontend/tokenizer/encode.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using nlohmann::json;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Not;
using Imported = absl::StatusOr<std::unique_ptr<schema::TokenizerT>>;

// The first element holds the texts and the vocabularies, and the rest are cases.
const json& Cases() {
  static const json kCases =
      json::parse(ReadFile(SourcePath("tests/frontend/tokenizer/cases.json")));
  return kCases;
}

const json& CaseNamed(const std::string& name) {
  return *std::find_if(Cases().begin() + 1, Cases().end(),
                       [&](const json& each) { return each["name"] == name; });
}

json FileOf(const json& test_case) {
  json file = test_case["tokenizer"];
  file["model"].update(Cases()[0]["vocabularies"][test_case["vocabulary"].get<std::string>()]);
  return file;
}

Imported ImportJson(const json& file, const json& config = json::object()) {
  const ScratchDirectory folder;
  WriteFile(folder / "tokenizer.json", file.dump());
  WriteFile(folder / "tokenizer_config.json", config.dump());
  return ImportFolderTokenizer(folder.path());
}

Imported ImportPatched(const char* patch) {
  json file = FileOf(CaseNamed("gguf gpt-2"));
  file.merge_patch(json::parse(patch));
  return ImportJson(file);
}

// The keys are those under "tokenizer.ggml.".
Imported ImportGguf(const json& settings) {
  const auto scalar = [](const json& value) -> Metadata::Scalar {
    if (value.is_string()) return value.get<std::string>();
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_number_float()) return value.get<double>();
    return value.get<int64_t>();
  };
  Metadata metadata("model.gguf");
  for (const auto& [key, value] : settings.items()) {
    Metadata::List list;
    for (const json& item : value) list.push_back(scalar(item));
    metadata.Add("tokenizer.ggml." + key, value.is_array() ? Metadata::Value(list) : list[0]);
  }
  return ImportGgufTokenizer(metadata);
}

json ToGguf(const json& file, std::string_view pre) {
  json gguf = {{"model", "gpt2"}, {"pre", pre}};
  const auto place = [&](int id, const std::string& spelling, int type) {
    gguf["tokens"][id] = spelling;
    gguf["token_type"][id] = type;
    if (spelling == "<s>") gguf["bos_token_id"] = id;
  };
  for (const auto& [spelling, id] : file["model"]["vocab"].items()) place(id, spelling, 1);
  for (const json& token : file["added_tokens"]) {
    place(token["id"], token["content"], token["special"] == true ? 3 : 4);
  }
  for (const json& merge : file["model"]["merges"]) {
    gguf["merges"].push_back(merge[0].get<std::string>() + " " + merge[1].get<std::string>());
  }
  return gguf;
}

void ExpectIdsOf(const json& test_case, const Imported& imported) {
  SCOPED_TRACE(test_case["name"].dump());
  ASSERT_OK(imported);
  const std::vector<std::string> texts = Cases()[0]["texts"];
  for (size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(Encode(**imported, texts[i]), test_case["ids"][i].get<Ids>()) << texts[i];
  }
}

json SentencePiece() {
  return {{"model", "llama"},
          {"tokens", {"<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "ba", "<0x21>", "<|im_end|>"}},
          {"token_type", {2, 3, 3, 1, 1, 1, 1, 1, 6, 3}},
          {"scores", {0, 0, 0, 0, 0, 0, -2, -1, 0, 0}}};
}

TEST(FolderTokenizerTest, EveryKindGivesHuggingFacesIds) {
  ASSERT_GT(Cases().size(), 15);
  for (size_t i = 1; i < Cases().size(); ++i)
    ExpectIdsOf(Cases()[i], ImportJson(FileOf(Cases()[i])));
}

TEST(FolderTokenizerTest, TheConfigurationOverridesTheSpacePrefix) {
  json file = FileOf(CaseNamed("metaspace always"));
  ExpectIdsOf(CaseNamed("metaspace first"), ImportJson(file, {{"legacy", false}}));
  ExpectIdsOf(CaseNamed("metaspace never"), ImportJson(file, {{"add_prefix_space", false}}));
  ExpectIdsOf(CaseNamed("prepend"), ImportJson(FileOf(CaseNamed("prepend")), {{"legacy", true}}));
}

TEST(FolderTokenizerTest, TheConfigurationAddsAndNamesTokens) {
  const json config = json::parse(R"({"eos_token": {"content": "<stop>"},
      "added_tokens_decoder": {"2000": {"content": "<stop>", "special": true}}})");
  ASSERT_OK_AND_ASSIGN(const auto data, ImportJson(FileOf(CaseNamed("gguf gpt-2")), config));
  EXPECT_THAT(Encode(*data, "<stop>"), ElementsAre(2000));
  EXPECT_THAT(EndTokensOf(*data), Contains(2000));
}

TEST(FolderTokenizerTest, AFolderMayHaveNone) {
  const ScratchDirectory folder;
  ASSERT_OK_AND_ASSIGN(const auto data, ImportFolderTokenizer(folder.path()));
  EXPECT_EQ(data, nullptr);
}

TEST(FolderTokenizerTest, WhatIsNotImplementedIsRefusedByName) {
  EXPECT_THAT(ImportPatched(R"({"model": {"type": "Unigram"}})"), FailsWith("Unigram"));
  EXPECT_THAT(ImportPatched(R"({"model": {"dropout": 0.1}})"), FailsWith("dropout"));
  EXPECT_THAT(ImportPatched(R"({"normalizer": {"type": "NFKC"}})"), FailsWith("NFKC"));
  EXPECT_THAT(ImportPatched(R"({"pre_tokenizer": {"type": "Whitespace"}})"),
              FailsWith("Whitespace"));
  EXPECT_THAT(ImportPatched(R"({"pre_tokenizer": {"type": "Split", "behavior": "Contiguous"}})"),
              FailsWith("Contiguous"));
  EXPECT_THAT(ImportPatched(R"({"post_processor": {"type": "BertProcessing"}})"),
              FailsWith("BertProcessing"));
  EXPECT_THAT(
      ImportPatched(R"({"added_tokens": [{"id": 1, "content": "x", "single_word": true}]})"),
      FailsWith("single_word"));
}

TEST(FolderTokenizerTest, ADamagedFileIsAnError) {
  EXPECT_THAT(ImportPatched(R"({"model": {"vocab": 7}})"), FailsWith("does not describe"));
  EXPECT_THAT(ImportPatched(R"({"model": {"merges": ["ab"]}})"), FailsWith("not two tokens"));
  EXPECT_THAT(ImportPatched(R"({"model": {"vocab": {"a": 9999999999}}})"), FailsWith("9999999999"));
  json file = FileOf(CaseNamed("gguf qwen2"));
  file["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = "(open";
  EXPECT_THAT(ImportJson(file), FailsWith("(open"));
}

TEST(GgufTokenizerTest, EveryNamedSplitGivesHuggingFacesIds) {
  int count = 0;
  for (const json& test_case : Cases()) {
    const std::string name = test_case.value("name", "");
    if (std::string_view pre = name; absl::ConsumePrefix(&pre, "gguf ")) {
      ExpectIdsOf(test_case, ImportGguf(ToGguf(FileOf(test_case), pre)));
      ++count;
    }
  }
  EXPECT_EQ(count, 7);
}

TEST(GgufTokenizerTest, SentencePieceMergesByScoreAndFallsBackToBytes) {
  ASSERT_OK_AND_ASSIGN(const auto data, ImportGguf(SentencePiece()));
  EXPECT_THAT(Encode(*data, "aba!??"), ElementsAre(1, 3, 4, 7, 8, 0));
  EXPECT_THAT(Encode(*data, "a</s>b"), ElementsAre(1, 3, 4, 2, 3, 5));
  EXPECT_THAT(EndTokensOf(*data), ElementsAre(2, 9));
}

TEST(GgufTokenizerTest, TheFileOverridesTheUsualSettings) {
  json gguf = SentencePiece();
  gguf.update({{"add_bos_token", false}, {"add_eos_token", true}, {"add_space_prefix", false}});
  ASSERT_OK_AND_ASSIGN(const auto data, ImportGguf(gguf));
  EXPECT_THAT(Encode(*data, "a"), ElementsAre(4, 2));
}

TEST(GgufTokenizerTest, AFileMayHaveNone) {
  EXPECT_EQ(ImportGguf(json::object()).value(), nullptr);
  EXPECT_EQ(ImportGguf({{"model", "no_vocab"}}).value(), nullptr);
}

TEST(GgufTokenizerTest, BadSettingsAreRefusedByName) {
  const auto with = [](const json& changes) {
    json gguf = SentencePiece();
    gguf.update(changes);
    return ImportGguf(gguf);
  };
  EXPECT_THAT(with({{"model", "rwkv"}}), FailsWith("rwkv"));
  EXPECT_THAT(with({{"model", "gpt2"}, {"pre", "bloom"}}), FailsWith("bloom"));
  EXPECT_THAT(with({{"model", "gpt2"}}), FailsWith("tokenizer.ggml.pre is missing"));
  EXPECT_THAT(with({{"scores", {1, 2}}}), FailsWith("2 entries for 10 tokens"));
  EXPECT_THAT(with({{"scores", std::vector<double>(10, NAN)}}), FailsWith("NaN"));
}

TEST(TokenizerTest, ATextThatStartsWithBosGetsNoSecond) {
  ASSERT_OK_AND_ASSIGN(const auto data, ImportGguf(SentencePiece()));
  EXPECT_THAT(Encode(*data, "<s>a"), ElementsAre(1, 3, 4));
  EXPECT_THAT(Encode(*data, "a", {.add_bos_and_eos = false}), ElementsAre(3, 4));
}

TEST(TokenizerTest, ControlTokensAreTextOnRequestButAddedTokensNever) {
  ASSERT_OK_AND_ASSIGN(const auto data, ImportJson(FileOf(CaseNamed("gguf gpt-2"))));
  ASSERT_OK_AND_ASSIGN(const auto tokenizer, Tokenizer::Create(*data));
  const Ids special = Encode(*data, "<|end|><think>");
  ASSERT_EQ(special.size(), 2);
  EXPECT_EQ(tokenizer->Decode(special[0]), "");

  const Ids plain = Encode(*data, "<|end|><think>", {.parse_special = false});
  EXPECT_THAT(plain, Not(Contains(special[0])));
  EXPECT_EQ(plain.back(), special[1]);
  std::string decoded;
  for (const int32_t id : plain) decoded += tokenizer->Decode(id);
  EXPECT_EQ(decoded, "<|end|><think>");
}

TEST(TokenizerTest, InvalidUtf8IsReadAsReplacementCharacters) {
  ASSERT_OK_AND_ASSIGN(const auto data, ImportJson(FileOf(CaseNamed("gguf qwen2"))));
  EXPECT_EQ(Encode(*data, "caf\xE9 \xFF\xF0\x9F"), Encode(*data, "caf\uFFFD \uFFFD\uFFFD"));
}

TEST(TokenizerTest, DamagedArraysAreRefused) {
  ASSERT_OK_AND_ASSIGN(const auto data, ImportGguf(SentencePiece()));
  data->byte_tokens['x'] = 10;
  EXPECT_THAT(Tokenizer::Create(*data), FailsWith("damaged"));
  EXPECT_THAT(Tokenizer::Create(schema::TokenizerT()), FailsWith("damaged"));
}

}  // namespace
}  // namespace llmc
