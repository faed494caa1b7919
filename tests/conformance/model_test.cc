// Imported models against the logits that transformers gives.
#include "base/status.h"
#include "frontend/import.h"
#include "passes/pipeline.h"
#include "tests/conformance/target_test.h"
#include "tests/frontend/fixtures.h"

namespace llmc {
namespace {

constexpr double kMaxLogitError = 0.01;

// A long chunk, a handful of tokens and then one at a time, which between them use every schedule.
absl::StatusOr<double> LogitError(const absl::StatusOr<std::shared_ptr<const PlanFile>>& file,
                                  std::string_view fixture) {
  RETURN_IF_ERROR(file.status());
  const ExpectedLogits expected(fixture);
  const int total = static_cast<int>(expected.tokens().size());
  ASSIGN_OR_RETURN(const auto engine,
                   Engine::Create(*file, {.context = total, .max_outputs = total}));
  std::vector<float> logits;
  for (const int count : {total - 8, 5, 1, 1, 1}) {
    const Chunk chunk{0, expected.tokens().subspan(engine->length(0), count), count};
    ASSIGN_OR_RETURN(const absl::Span<const float> rows, engine->Run({chunk}));
    logits.insert(logits.end(), rows.begin(), rows.end());
  }
  return expected.WorstError(logits);
}

Model Import(std::string_view name) { return ImportModel(DataPath(name)).value(); }

TEST_P(Conformance, FoldersMatchTransformers) {
  for (const auto* name : {"llama", "sharded", "gpt2"}) {
    ASSERT_OK_AND_ASSIGN(const double error, LogitError(Compile(Import(name)), name));
    EXPECT_LT(error, kMaxLogitError) << name;
  }
}

TEST_P(Conformance, LlamaMatchesTransformersWithAnyOnePassOff) {
  for (const std::string& pass : passes::PassNames()) {
    SCOPED_TRACE("without " + pass);
    ASSERT_OK_AND_ASSIGN(const double error,
                         LogitError(Compile(Import("llama.gguf"), {pass}), "llama"));
    EXPECT_LT(error, kMaxLogitError);
  }
}

TEST_P(Conformance, Gpt2MatchesTransformersWithEveryPassOff) {
  ASSERT_OK_AND_ASSIGN(const double error,
                       LogitError(Compile(Import("gpt2.gguf"), passes::PassNames()), "gpt2"));
  EXPECT_LT(error, kMaxLogitError);
}

}  // namespace
}  // namespace llmc
