#include "frontend/import.h"

#include <filesystem>
#include <numeric>

#include "absl/strings/str_replace.h"
#include "frontend/gguf/describe_gguf.h"
#include "ir/evaluator.h"
#include "tests/frontend/fixtures.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;

// Each test has its own copy of tests/data to damage.
class Import : public testing::Test {
 protected:
  Import() { fs::copy(DataPath(""), data_.path(), fs::copy_options::recursive); }

  absl::StatusOr<Model> Open(std::string_view name) const { return ImportModel(data_ / name); }

  void Replace(std::string_view name, std::string_view from, std::string_view to) const {
    std::string contents = ReadFile(data_ / name);
    ASSERT_GT(absl::StrReplaceAll({{from, to}}, &contents), 0) << from;
    WriteFile(data_ / name, contents);
  }

  // Imports a folder whose config.json has these members added, or replaced.
  absl::StatusOr<Model> OpenWith(const std::string& folder, std::string_view members) const {
    const std::string original = ReadFile(DataPath(folder + "/config.json"));
    WriteFile(data_ / (folder + "/config.json"),
              absl::StrCat(original.substr(0, original.rfind('}')), ",", members, "}"));
    return Open(folder);
  }

  ScratchDirectory data_;
};

// The reference differs from transformers only by its f16 cache.
void ExpectMatches(const absl::StatusOr<Model>& model, std::string_view fixture) {
  ASSERT_OK(model);
  const ExpectedLogits expected(fixture);
  const int count = static_cast<int>(expected.tokens().size());
  std::vector<int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  const ir::StepInputs step{.tokens = {expected.tokens().begin(), expected.tokens().end()},
                            .positions = rows,
                            .sequences = std::vector<int32_t>(count),
                            .output_rows = rows};
  EXPECT_LT(expected.WorstError(ir::Evaluator(model->graph, model->weights, count).Run(step)),
            2e-3);
}

TEST_F(Import, FoldersMatchTransformers) {
  for (const auto* name : {"llama", "sharded", "gpt2"}) ExpectMatches(Open(name), name);
}

TEST_F(Import, GgufFilesMatchTransformers) {
  ExpectMatches(Open("llama.gguf"), "llama");
  ExpectMatches(Open("gpt2.gguf"), "gpt2");
}

TEST_F(Import, AnyPartStandsForTheModel) {
  ExpectMatches(Open("llama/model.safetensors"), "llama");
  ExpectMatches(Open("sharded/model-00002-of-00002.safetensors"), "sharded");
  ExpectMatches(Open("sharded-00001-of-00003.gguf"), "sharded");
  ExpectMatches(Open("sharded-00003-of-00003.gguf"), "sharded");
}

TEST_F(Import, ReadsLinksIntoACache) {
  const fs::path repository = data_ / "models--owner--modèle one";
  const fs::path snapshot = repository / "snapshots/0123";
  fs::create_directories(snapshot);
  int blob = 0;
  for (const auto& file : fs::directory_iterator(DataPath("sharded"))) {
    fs::copy(file, repository / std::to_string(++blob));
    fs::create_symlink("../../" + std::to_string(blob), snapshot / file.path().filename());
  }
  ExpectMatches(ImportModel(snapshot / "model-00001-of-00002.safetensors"), "sharded");
  ASSERT_OK_AND_ASSIGN(const Model model, ImportModel(snapshot));
  EXPECT_EQ(model.info.name, "owner/modèle one");
}

TEST_F(Import, ReadsGgufVersion2) {
  Replace("gpt2.gguf", "GGUF\3", "GGUF\2");
  ExpectMatches(Open("gpt2.gguf"), "gpt2");
}

TEST_F(Import, ReadsOlderSpellingsOfRopeSettings) {
  ExpectMatches(OpenWith("sharded", R"("rope_parameters": null,
                                       "rope_scaling": {"type": "linear", "factor": 3})"),
                "sharded");
  ExpectMatches(OpenWith("llama", R"("rope_parameters": null, "rope_theta": 500, "rope_scaling": {
      "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
      "original_max_position_embeddings": 64})"),
                "llama");
}

TEST_F(Import, ReadsAConfigSavedOnWindows) {
  Replace("gpt2/config.json", "\n", "\r\n");
  WriteFile(data_ / "gpt2/config.json", "\xEF\xBB\xBF" + ReadFile(data_ / "gpt2/config.json"));
  ExpectMatches(Open("gpt2"), "gpt2");
}

TEST_F(Import, StoresATiedOutputOnce) {
  for (const auto* name : {"gpt2", "gpt2.gguf", "sharded", "sharded-00001-of-00003.gguf"}) {
    ASSERT_OK_AND_ASSIGN(const Model model, Open(name));
    EXPECT_EQ(model.graph[model.graph[model.graph.output].inputs[1]].name, "token_embd.weight");
    EXPECT_FALSE(model.weights.contains("output.weight"));
  }
}

TEST_F(Import, FindsATiedMatrixUnderTheOutputsName) {
  Replace("gpt2/model.safetensors", R"("transformer.wte.weight")", R"("lm_head.weight"        )");
  ExpectMatches(Open("gpt2"), "gpt2");
}

TEST_F(Import, KeepsAnOutputThatDiffersFromTheEmbeddingItIsSaidToShare) {
  ExpectMatches(OpenWith("llama", R"("tie_word_embeddings": true)"), "llama");
}

TEST_F(Import, FillsInTheModelsInfo) {
  ASSERT_OK_AND_ASSIGN(const Model llama, OpenWith("llama", R"("eos_token_id": [9, 50256])"));
  EXPECT_EQ(llama.info.family, "llama");
  EXPECT_EQ(llama.info.vocabulary_size, 301);
  EXPECT_EQ(llama.info.context_length, 256);
  EXPECT_FALSE(llama.info.context_is_fixed);
  EXPECT_THAT(llama.info.end_tokens, ElementsAre(0, 7, 9));
  EXPECT_EQ(llama.info.sampling->temperature, 0.6F);
  EXPECT_EQ(llama.info.sampling->top_p, 0.9F);
  EXPECT_EQ(llama.info.sampling->top_k, std::nullopt);

  ASSERT_OK_AND_ASSIGN(const Model gpt2, Open("gpt2.gguf"));
  EXPECT_TRUE(gpt2.info.context_is_fixed);
  EXPECT_THAT(gpt2.info.end_tokens, ElementsAre(0));
  EXPECT_NE(gpt2.tokenizer, nullptr);
}

TEST_F(Import, NeedsNeitherATokenizerNorGenerationSettings) {
  fs::remove(data_ / "llama/tokenizer.json");
  fs::remove(data_ / "llama/generation_config.json");
  ASSERT_OK_AND_ASSIGN(const Model model, Open("llama"));
  EXPECT_EQ(model.tokenizer, nullptr);
}

TEST_F(Import, NamesWhatIsMissing) {
  EXPECT_THAT(Open("absent.gguf"), FailsWith("absent.gguf: No such file"));
  EXPECT_THAT(Open(""), FailsWith("has no config.json"));
  fs::remove(data_ / "llama/model.safetensors");
  EXPECT_THAT(Open("llama"), FailsWith("has neither model.safetensors nor"));
  fs::remove(data_ / "sharded/model-00002-of-00002.safetensors");
  EXPECT_THAT(Open("sharded"), FailsWith("model-00002-of-00002.safetensors"));
  fs::remove(data_ / "sharded-00002-of-00003.gguf");
  EXPECT_THAT(Open("sharded-00001-of-00003.gguf"), FailsWith("sharded-00002-of-00003.gguf"));
  EXPECT_THAT(OpenWith("gpt2", R"("n_layer": 1000000)"), FailsWith("h.2.ln_1.weight is missing"));
  EXPECT_THAT(OpenWith("gpt2", R"("n_embd": null)"), FailsWith("n_embd is missing"));
  EXPECT_THAT(OpenWith("gpt2", R"("tie_word_embeddings": false)"), FailsWith("lm_head.weight"));
}

TEST_F(Import, ExplainsARenamedShard) {
  fs::rename(data_ / "sharded-00002-of-00003.gguf", data_ / "model.gguf");
  EXPECT_THAT(Open("model.gguf"), FailsWith("must end in -00002-of-00003.gguf"));
}

TEST_F(Import, RefusesFilesThatHoldNoWeights) {
  for (const auto* name : {"llama.gguf", "llama/model.safetensors"}) {
    WriteFile(data_ / name, "");
    EXPECT_THAT(Open(name), FailsWith("is empty"));
    WriteFile(data_ / name, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
    EXPECT_THAT(Open(name), FailsWith("never downloaded"));
    WriteFile(data_ / name, "<!DOCTYPE html><title>Sign in</title>");
    EXPECT_THAT(Open(name), FailsWith("is not a "));
  }
}

TEST_F(Import, RefusesOtherGgufVersionsAndByteOrders) {
  Replace("llama.gguf", "GGUF\3\0\0\0"s, "GGUF\0\0\0\3"s);
  EXPECT_THAT(Open("llama.gguf"), FailsWith("big-endian"));
  Replace("gpt2.gguf", "GGUF\3", "GGUF\1");
  EXPECT_THAT(Open("gpt2.gguf"), FailsWith("GGUF version 1"));
}

TEST_F(Import, RefusesAFileCutOffAnywhere) {
  for (const auto* name : {"llama.gguf", "gpt2/model.safetensors"}) {
    for (size_t size = fs::file_size(data_ / name) - 40; size > 4; size = size * 9 / 10) {
      fs::resize_file(data_ / name, size);
      EXPECT_THAT(Open(name), FailsWith("cut off")) << size;
    }
  }
}

TEST_F(Import, RefusesCountsThatNoFileCouldHold) {
  const std::string original = ReadFile(data_ / "llama.gguf");
  const size_t tensor_count = 8;
  const size_t key_count = 16;
  const size_t key_length = 24;
  const size_t token_count = original.find("tokenizer.ggml.tokens") + 29;
  const size_t rank = original.find("token_embd.weight") + 17;
  for (const size_t field : {tensor_count, key_count, key_length, token_count, rank, rank + 4,
                             rank + 12, /*the data's offset*/ rank + 24}) {
    WriteFile(data_ / "llama.gguf", std::string(original).replace(field, 8, 8, '\x7F'));
    EXPECT_THAT(Open("llama.gguf"), FailsWith("llama.gguf")) << field;
  }
}

TEST_F(Import, RefusesDamagedJson) {
  EXPECT_THAT(OpenWith("llama", ","), FailsWith("config.json is not valid JSON"));
  Replace("gpt2/model.safetensors", "data_offsets", "data_offsetz");
  EXPECT_THAT(Open("gpt2"), FailsWith("damaged header"));
}

TEST_F(Import, RefusesAnUnknownFamily) {
  EXPECT_THAT(OpenWith("llama", R"("model_type": "rwkv")"), FailsWith("family 'rwkv'"));
  Replace("llama.gguf", "llama", "jamba");
  EXPECT_THAT(Open("llama.gguf"), FailsWith("family 'jamba'"));
}

TEST_F(Import, RefusesSettingsThatMakeNoSense) {
  EXPECT_THAT(OpenWith("llama", R"("num_attention_heads": 0)"), FailsWith("heads is 0"));
  EXPECT_THAT(OpenWith("llama", R"("num_key_value_heads": 4)"), FailsWith("not a multiple"));
  EXPECT_THAT(OpenWith("llama", R"("head_dim": 23)"), FailsWith("even head size"));
  EXPECT_THAT(OpenWith("llama", R"("rms_norm_eps": -1)"), FailsWith("must be positive"));
  EXPECT_THAT(OpenWith("llama", R"("hidden_size": "72")"), FailsWith("must be an integer"));
  EXPECT_THAT(OpenWith("gpt2", R"("n_inner": 96)"),
              FailsWith("transformer.h.0.mlp.c_fc.weight has the shape [48, 104], but the model's "
                        "settings call for [48, 96]"));
}

TEST_F(Import, RefusesOtherMathematicsByName) {
  EXPECT_THAT(OpenWith("llama", R"("rope_scaling": {"rope_type": "yarn", "factor": 2})"),
              FailsWith("rope_scaling.rope_type = yarn is not supported"));
  EXPECT_THAT(OpenWith("llama", R"("partial_rotary_factor": 0.5)"), FailsWith("partial_rotary"));
  EXPECT_THAT(OpenWith("llama", R"("hidden_act": "gelu")"), FailsWith("hidden_act = gelu"));
  EXPECT_THAT(OpenWith("llama", R"("sliding_window": 255)"), FailsWith("sliding_window = 255"));
  EXPECT_OK(OpenWith("llama", R"("sliding_window": 256)"));
  EXPECT_THAT(OpenWith("llama", R"("quantization_config": {"quant_method": "gptq"})"),
              FailsWith("quantization_config"));
  EXPECT_THAT(OpenWith("gpt2", R"("activation_function": "gelu")"), FailsWith("function = gelu"));
  EXPECT_THAT(OpenWith("gpt2", R"("scale_attn_weights": false)"), FailsWith("weights = false"));
  EXPECT_THAT(OpenWith("gpt2", R"("scale_attn_by_inverse_layer_idx": true)"), FailsWith("idx"));
}

TEST_F(Import, RefusesATensorThatItWouldLeaveOut) {
  Replace("llama.gguf", "blk.1.attn_q.bias", "blk.1.attn_q.gain");
  EXPECT_THAT(Open("llama.gguf"), FailsWith("blk.1.attn_q.gain has no place"));
}

absl::StatusOr<Description> DescribeLlamaWith(const std::string& key, Metadata::Scalar value) {
  GgufFile gguf = ReadGguf(DataPath("llama.gguf")).value();
  EXPECT_TRUE(gguf.metadata.Add(key, std::move(value)));
  return DescribeGguf(gguf);
}

TEST(DescribeGguf, RefusesOtherMathematicsByName) {
  const std::vector<std::pair<std::string, Metadata::Scalar>> settings = {
      {"llama.expert_count", int64_t{8}},
      {"llama.attention.causal", false},
      {"llama.attention.sliding_window", int64_t{16}},
      {"llama.rope.scaling.type", "yarn"s},
      {"llama.rope.scaling.attn_factor", 1.2}};
  for (const auto& [key, value] : settings) {
    EXPECT_THAT(DescribeLlamaWith(key, value), FailsWith(key + " = "));
  }
}

TEST(DescribeGguf, ReadsGenerationSettings) {
  EXPECT_EQ(DescribeLlamaWith("general.sampling.min_p", 0.25).value().sampling.min_p, 0.25F);
  EXPECT_THAT(DescribeLlamaWith("tokenizer.ggml.eot_token_id", int64_t{5}).value().end_tokens,
              ElementsAre(0, 5));
}

}  // namespace
}  // namespace llmc
