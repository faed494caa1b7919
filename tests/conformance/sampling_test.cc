// Sampling on the device, against the host's sampler.
#include <algorithm>
#include <functional>
#include <random>

#include "base/status.h"
#include "codegen/ops/sampling_tree.h"
#include "runtime/plan/step_shape.h"
#include "runtime/text/generation.h"
#include "tests/conformance/target_test.h"

namespace llmc {
namespace {

using testing::ElementsAreArray;
using Tokens = std::vector<int32_t>;

constexpr SamplingSettings kGreedy = {.temperature = 0};
// Every candidate is about as likely as any other, so a wrong one among them soon shows.
constexpr SamplingSettings kFlat = {
    .top_k = kMaxCandidates, .top_p = 1, .min_p = 0, .temperature = 1e3F};
const std::vector<SamplingSettings> kSettings = {
    {},
    kGreedy,
    kFlat,
    {.repeat_penalty = 1.5F, .temperature = 0},
    {.repeat_penalty = 1.3F, .top_k = 5, .top_p = 0.8F, .min_p = 0, .temperature = 2},
    {.repeat_penalty = 0.5F, .top_p = 1, .min_p = 0.3F},
    {.repeat_penalty = 1e37F, .top_k = 2, .top_p = 0},
    {.top_k = 17, .min_p = 1},
    {.temperature = 1e-40F},
};

// A row of logits for each position, made to be hard in a different way.
std::vector<float> HardLogits(int vocabulary) {
  using simt::SamplingTree;
  std::mt19937 random(vocabulary);
  std::normal_distribution<float> normal(0, 2);
  const int roots = SamplingTree(vocabulary).roots();
  const auto root_of = [&](int token) { return token / SamplingTree::kRun % roots; };
  const std::function<float(int)> rows[] = {
      [&](int) { return normal(random); },
      [&](int) { return normal(random) - 50; },
      [&](int token) { return token % 2 == 0 ? -0.0F : 0.0F; },
      [&](int) { return std::round(normal(random)); },
      [&](int token) { return 0.01F * token; },
      [&](int token) { return -0.01F * token; },
      // All the likely tokens share a root; and then each root is above all of the next.
      [&](int token) { return normal(random) / 8 + (root_of(token) == 0 ? 9 : 0); },
      [&](int token) { return normal(random) / 32 - root_of(token); },
      [&](int token) { return token == vocabulary / 2 ? 3e38F : -3e38F; },
  };
  std::vector<float> logits;
  for (const auto& row : rows) {
    for (int token = 0; token < vocabulary; ++token) logits.push_back(row(token));
  }
  return logits;
}

ir::Value RowOfPosition(RandomModelBuilder& b, const std::vector<float>& table, int vocabulary) {
  const Tensor rows = TensorFromValues(table, table.size() / vocabulary, vocabulary);
  return ir::Lookup(b.Weight(rows), b.graph().Positions());
}

// Keeps the logits on the host, and so the sampling.
const GenerationObserver kOnHost = {.on_logits = [](auto) { return absl::OkStatus(); }};

class Sampling : public Conformance {
 protected:
  absl::Status Load(Model model, const EngineOptions& options) {
    ASSIGN_OR_RETURN(const auto file, CompileAndOpen(std::move(model), {.target = GetParam(),
                                                                        .variants = {variant_},
                                                                        .weights = kF32Form}));
    ASSIGN_OR_RETURN(engine_, Engine::Create(file, options));
    return engine_->can_draw() ? absl::OkStatus() : Unsupported("the device does not sample");
  }

  Reply NewReply(const ReplyRequest& request) const {
    return {request, *engine_->plan().model, /*tokenizer=*/nullptr, engine_->context()};
  }

  // Runs all of the prompt but its last token, where Decode begins.
  absl::Status Prepare(int sequence, absl::Span<const int32_t> prompt) {
    engine_->Rewind(sequence, 0);
    if (prompt.size() == 1) return absl::OkStatus();
    return engine_->Run({{sequence, prompt.first(prompt.size() - 1), 0}}).status();
  }

  // Decodes a sequence for each of the settings, side by side, through the rows of HardLogits.
  void ExpectHostTokens(int vocabulary, const std::vector<SamplingSettings>& settings) {
    SCOPED_TRACE(absl::StrCat("a vocabulary of ", vocabulary));
    const std::vector<float> table = HardLogits(vocabulary);
    const int rows = table.size() / vocabulary;
    const int count = settings.size();
    RandomModelBuilder b(vocabulary);
    ASSERT_OK(Load(b.Finish(b.OutputRows(RowOfPosition(b, table, vocabulary))),
                   {.context = rows + 1, .sequences = count, .max_outputs = count}));
    std::vector<Reply> replies;
    for (int i = 0; i < count; ++i) {
      replies.push_back(
          NewReply({.prompt = {0}, .sampling = settings[i], .seed = ~0ULL / (i + 1)}));
      ASSERT_TRUE(replies[i].draw());
    }
    std::vector<Reply> expected = replies;
    ASSERT_OK(Decode(*engine_, 0, absl::MakeSpan(replies), {}));
    for (int i = 0; i < count; ++i) {
      for (int row = 0; row < rows; ++row) {
        expected[i].Extend(
            expected[i].Sample(absl::MakeSpan(&table[row * vocabulary], vocabulary)));
      }
      EXPECT_THAT(replies[i].tokens(), ElementsAreArray(expected[i].tokens())) << "settings " << i;
    }
  }

  std::unique_ptr<Engine> engine_;
};

INSTANTIATE_TEST_SUITE_P(cuda, Sampling, testing::Values(Target::kCuda));
INSTANTIATE_TEST_SUITE_P(vulkan, Sampling, testing::Values(Target::kVulkan));

TEST_P(Sampling, FromFewerTokensThanTopK) { ExpectHostTokens(7, kSettings); }
TEST_P(Sampling, FromAnOddVocabulary) { ExpectHostTokens(4099, kSettings); }
TEST_P(Sampling, FromALargeVocabulary) { ExpectHostTokens(151'937, {{}, kGreedy, kFlat}); }

TEST_P(Sampling, AcrossPagesAndIntoDeepAttention) {
  const DecoderShape shape{.layers = 1, .width = 32, .heads = 2, .kv_heads = 1, .hidden = 32};
  ASSERT_OK(
      Load(RandomDecoder(shape), {.context = kDeepPosition + kPenaltyWindow, .sequences = 2}));
  const ReplyRequest request = {.prompt = RandomTokens(kDeepPosition - 5, shape.vocabulary, 1),
                                .sampling = {.repeat_penalty = 1.4F},
                                .seed = 5};
  ASSERT_OK(Prepare(1, request.prompt));
  const int start = engine_->length(1);
  Reply expected = NewReply(request);
  ASSERT_OK(Decode(*engine_, 1, {&expected, 1}, kOnHost));
  ASSERT_EQ(expected.finish_reason(), FinishReason::kContextFull);

  // Another sequence takes the next page, so that this one's are not in a row.
  engine_->Rewind(1, start);
  ASSERT_OK(Prepare(0, {1, 2}));
  Reply reply = NewReply(request);
  ASSERT_OK(Decode(*engine_, 1, {&reply, 1}, {}));
  EXPECT_THAT(reply.tokens(), ElementsAreArray(expected.tokens()));
  EXPECT_EQ(engine_->length(1), engine_->context() - 1);
}

TEST_P(Sampling, ForgetsWhatRanPastTheEnd) {
  const DecoderShape shape{.layers = 1, .width = 32, .heads = 2, .kv_heads = 1, .hidden = 32};
  ASSERT_OK(Load(RandomDecoder(shape),
                 {.context = 4 * kPageTokens,
                  .dependent_launch = GetParam() == Target::kCuda && variant_ >= 90}));
  const ReplyRequest request = {.prompt = {3}, .max_tokens = 8};
  Reply expected = NewReply(request);
  ASSERT_OK(Decode(*engine_, 0, {&expected, 1}, kOnHost));

  // Each round is cut short after two tokens, and the next goes on from there.
  engine_->Rewind(0, 0);
  Reply reply = NewReply(request);
  const GenerationObserver interrupter = {.on_text = [&](auto) {
    return reply.tokens().size() % 2 == 0 ? absl::CancelledError("enough") : absl::OkStatus();
  }};
  for (int length = 2; length <= request.max_tokens; length += 2) {
    EXPECT_THAT(Decode(*engine_, 0, {&reply, 1}, interrupter), FailsWith("enough"));
    ASSERT_EQ(engine_->length(0), length);
  }
  EXPECT_THAT(reply.tokens(), ElementsAreArray(expected.tokens()));

  // An observer sees each step once, with the token that the device gave it.
  engine_->Rewind(0, 0);
  Tokens seen;
  engine_->ObserveLaunches([&](const Step& step, absl::Span<const LaunchTime> times) {
    seen.push_back(step.tokens[0]);
    EXPECT_EQ(engine_->plan().launches[times.back().launch].name, "sample");
    return absl::OkStatus();
  });
  Reply timed = NewReply({.prompt = request.prompt, .max_tokens = 3});
  ASSERT_OK(Decode(*engine_, 0, {&timed, 1}, {}));
  EXPECT_THAT(seen, testing::ElementsAre(3, expected.tokens()[0], expected.tokens()[1]));
}

TEST_P(Sampling, LogitsThatAreNotFiniteAreAnError) {
  constexpr int kVocabulary = 300;
  // Positions 2, 3 and 4 have minus infinity, infinity and NaN. Position 5 is fine again.
  std::vector<float> values(7 * kVocabulary, 1);
  std::vector<float> factors = values;
  values[2 * kVocabulary + 299] = -3e38F;
  values[3 * kVocabulary + 0] = values[4 * kVocabulary + 150] = 3e38F;
  factors[4 * kVocabulary + 150] = 0;
  RandomModelBuilder b(kVocabulary);
  const ir::Value logits =
      RowOfPosition(b, values, kVocabulary) * 4.0F * RowOfPosition(b, factors, kVocabulary);
  Model model = b.Finish(b.OutputRows(logits));
  model.info.end_tokens = {1};
  ASSERT_OK(Load(std::move(model), {.context = 7}));
  const auto decode = [&](const Tokens& prompt, const SamplingSettings& settings) {
    Reply reply = NewReply(
        {.prompt = prompt, .sampling = settings, .ignore_end_tokens = settings.temperature > 0});
    const absl::Status status = Prepare(0, prompt);
    return status.ok() ? Decode(*engine_, 0, {&reply, 1}, {}) : status;
  };

  EXPECT_THAT(decode({0}, {}), FailsWith("not finite"));
  EXPECT_EQ(engine_->length(0), 2);
  for (const int position : {3, 4}) {
    EXPECT_THAT(decode(Tokens(position + 1), {}), FailsWith("not finite"));
    EXPECT_EQ(engine_->length(0), position);
  }
  EXPECT_OK(decode(Tokens(6), {}));
  // The penalty makes the end token win at position 1, so what position 2 gives is never asked for.
  EXPECT_OK(decode({0, 0}, {.repeat_penalty = 2, .temperature = 0}));
  EXPECT_EQ(engine_->length(0), 2);
}

}  // namespace
}  // namespace llmc
