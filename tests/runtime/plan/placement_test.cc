#include "runtime/plan/placement.h"

#include <algorithm>
#include <map>
#include <set>

#include "passes/pipeline.h"
#include "runtime/memory_fit.h"
#include "tests/support/random_model.h"
#include "tests/support/status.h"

namespace llmc {
namespace {

// For each launch, the arena buffers that hold something then. This follows from the launches'
// arguments alone, not from the lifetimes that the compiler recorded.
std::vector<std::set<int>> LiveBuffers(const Plan& plan, RowCounts most_rows) {
  std::map<int, std::set<size_t>> uses;
  for (size_t index = 0; index < plan.launches.size(); ++index) {
    const Launch& launch = plan.launches[index];
    if (launch.min_rows > most_rows[launch.extent]) continue;
    for (const Argument& argument : launch.arguments) {
      if (plan.buffers[argument.buffer].space == Space::kArena) uses[argument.buffer].insert(index);
    }
  }
  std::vector<std::set<int>> live(plan.launches.size());
  for (const auto& [buffer, times] : uses) {
    for (size_t time = *times.begin(); time <= *times.rbegin(); ++time) live[time].insert(buffer);
  }
  return live;
}

void ExpectTightAndDisjoint(const Plan& plan, const MemoryLayout& memory) {
  uint64_t peak = 0;
  for (const std::set<int>& buffers : LiveBuffers(plan, memory.limits.rows)) {
    std::multimap<uint64_t, uint64_t> by_offset;
    for (const int buffer : buffers) {
      by_offset.emplace(memory.buffers[buffer].offset, memory.buffers[buffer].bytes);
    }
    uint64_t end = 0;
    uint64_t live_bytes = 0;
    for (const auto& [offset, bytes] : by_offset) {
      ASSERT_GE(offset, end);
      end = offset + bytes;
      live_bytes += bytes;
    }
    ASSERT_LE(end, memory.arena_bytes);
    peak = std::max(peak, live_bytes);
  }
  EXPECT_LE(memory.arena_bytes, 1.1 * peak);
}

class ArenaTest : public testing::TestWithParam<Target> {
 protected:
  static void Check(const DecoderShape& shape, const std::vector<std::string>& disabled_passes) {
    ASSERT_OK_AND_ASSIGN(
        const Compilation compilation,
        Compilation::Lower(RandomDecoder(shape),
                           {.target = GetParam(), .disabled_passes = disabled_passes}));
    for (const int outputs : {1, 512}) {
      SCOPED_TRACE(testing::Message() << "width " << shape.width << ", outputs " << outputs);
      ExpectTightAndDisjoint(compilation.plan(),
                             LayOut(compilation.plan(), {.context = 1024, .max_outputs = outputs}));
    }
  }

  const WeightForm form_ = ParseForm("c4_z8_g32").value();
};

INSTANTIATE_TEST_SUITE_P(Targets, ArenaTest,
                         testing::Values(Target::kCpu, Target::kCuda, Target::kVulkan),
                         [](const auto& info) { return std::string(TargetName(info.param)); });

TEST_P(ArenaTest, IsWithinATenthOfThePeakForRealShapes) {
  Check({30, 576, 9, 3, 1536, 49152, form_}, {});
  Check({12, 768, 12, 12, 3072, 50257, form_, /*like_gpt2=*/true}, {});
  Check({16, 2048, 32, 8, 8192, 128256, form_}, {});
  Check({32, 4096, 32, 32, 11008, 32000, form_}, {});
}

TEST_P(ArenaTest, IsWithinATenthOfThePeakWithAnyPassOff) {
  for (const std::string& pass : passes::PassNames()) {
    SCOPED_TRACE(pass);
    Check({4, 576, 9, 3, 1536, 49152, form_}, {pass});
  }
}

}  // namespace
}  // namespace llmc
