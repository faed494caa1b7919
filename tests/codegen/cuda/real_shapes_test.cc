// The kernels of real models' shapes, as far as they can be judged without a GPU.

#include <algorithm>
#include <map>
#include <optional>
#include <ostream>
#include <set>

#include "tests/codegen/cuda/disassembly.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr char kWeightVector[] = "LDG.E.EF.128";
constexpr char kDp4a[] = "IDP.4A";
constexpr char kMma[] = "HMMA.16816.F32";
constexpr char kAsynchronousVector[] = "LDGSTS.E.BYPASS.128";
constexpr char kDependencyWait[] = "ACQBULK";

struct RealModel {
  std::string name;
  DecoderShape shape;
  std::string form;
  std::optional<WeightForm> converted_to;
};

void PrintTo(const RealModel& model, std::ostream* out) { *out << model.name; }

// What the main loop of each kind of kernel must have.
std::map<std::string, std::vector<std::string>> HotLoopsOf(const RealModel& model) {
  std::map<std::string, std::vector<std::string>> loops = {
      {"matvec1", {kWeightVector, model.converted_to ? "FFMA" : kDp4a}},
      {"matvec_mma16", {kWeightVector, kMma}},
      {"attend", {"LDG.E.128", "FFMA"}},
      {"attend_split", {"LDG.E.128", "FFMA"}},
      {"attend_tiles", {kAsynchronousVector, "LDSM.16.MT88.4", kMma}}};
  if (!model.converted_to)
    loops["matmul_tiles"] = {kWeightVector, kAsynchronousVector, "LDS.128", kMma};
  return loops;
}

void ExpectHotLoop(const Kernel& kernel, const std::vector<std::string>& instructions) {
  const std::string code = Disassemble(kernel.binaries.back());
  std::vector<std::string> loops = LoopsOf(code);
  if (loops.empty()) loops = {code};  // A short depth is unrolled whole.
  std::vector<testing::Matcher<std::string>> wanted(instructions.size());
  std::ranges::transform(instructions, wanted.begin(),
                         [](const auto& each) { return HasSubstr(each); });
  EXPECT_TRUE(testing::Value(loops, Contains(testing::AllOfArray(wanted))))
      << testing::PrintToString(instructions);

  ASSERT_NE(code.find(kDependencyWait), std::string::npos);
  if (instructions[0] == kWeightVector) {
    EXPECT_LT(code.find(kWeightVector), code.find(kDependencyWait))
        << "no weights load before the wait";
  }
}

int DecodeLaunches(const Plan& plan, Condition runs) {
  return std::ranges::count_if(
      plan.launches, [&](const Launch& launch) { return IsScheduled(launch, {{1, 1}, runs}); });
}

// No weight is ever read, so a model of any size costs only its kernels.
class RealShapesTest : public testing::TestWithParam<RealModel> {
 protected:
  static absl::StatusOr<Compilation> Lower(int layers) {
    DecoderShape shape = GetParam().shape;
    shape.layers = layers;
    shape.form = ParseForm(GetParam().form).value();
    return Compilation::Lower(RandomDecoder(shape),
                              {.target = Target::kCuda, .weights = GetParam().converted_to});
  }
};

TEST_P(RealShapesTest, DecodesALayerInFiveLaunchesOrSixAtDepth) {
  ASSERT_OK_AND_ASSIGN(const Compilation two, Lower(2));
  ASSERT_OK_AND_ASSIGN(const Compilation three, Lower(3));
  const auto per_layer = [&](Condition runs) {
    return DecodeLaunches(three.plan(), runs) - DecodeLaunches(two.plan(), runs);
  };
  EXPECT_EQ(per_layer(Condition::kShortRuns), 5);
  EXPECT_EQ(per_layer(Condition::kDeepRuns), 6);
}

TEST_P(RealShapesTest, HasFastKernelsForBothUsualArchitectures) {
  // The layers between the first and the last add no kernels.
  ASSERT_OK_AND_ASSIGN(Compilation compilation, Lower(2));
  ASSERT_OK(compilation.GenerateKernels());
  const auto hot_loops = HotLoopsOf(GetParam());
  std::set<std::string> seen;
  for (const Kernel& kernel : compilation.plan().kernels) {
    SCOPED_TRACE(kernel.name);
    std::vector<std::pair<BinaryKind, int>> binaries;
    for (const Binary& binary : kernel.binaries) {
      binaries.emplace_back(binary.kind, binary.variant);
      EXPECT_EQ(binary.spill_bytes, 0);
    }
    ASSERT_THAT(binaries, testing::ElementsAre(std::pair(BinaryKind::kCubin, 80),
                                               std::pair(BinaryKind::kPtx, 90),
                                               std::pair(BinaryKind::kCubin, 90)));
    const auto hot = hot_loops.find(kernel.name.substr(0, kernel.name.rfind('_')));
    if (hot == hot_loops.end()) continue;
    seen.insert(hot->first);
    // Two blocks must fit in a multiprocessor's registers, or a grid takes two waves.
    EXPECT_LE(2 * kernel.threads * kernel.binaries.back().registers, 1 << 16);
    ExpectHotLoop(kernel, hot->second);
  }
  EXPECT_EQ(seen.size(), hot_loops.size());
}

constexpr DecoderShape kLlama1b{
    .width = 2048, .heads = 32, .kv_heads = 8, .hidden = 8192, .vocabulary = 128256};
constexpr DecoderShape kLlama7b{
    .width = 4096, .heads = 32, .kv_heads = 32, .hidden = 11008, .vocabulary = 32000};

INSTANTIATE_TEST_SUITE_P(Llama, RealShapesTest,
                         testing::Values(RealModel{"1b_q4_k", kLlama1b, "c4_z0_g32_s6_b256_min"},
                                         RealModel{"1b_q6_k", kLlama1b, "c6_z32_g16_s8_b256"},
                                         RealModel{"1b_bf16", kLlama1b, "c8_z0_g32", kBf16Form},
                                         RealModel{"7b_q4_0", kLlama7b, "c4_z8_g32"}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace llmc
