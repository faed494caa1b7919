#include "runtime/cpu/kernels/instruction_set.h"

#include <algorithm>
#include <cstdint>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/instruction_set.cc"
#include "hwy/foreach_target.h"
// This must follow it.
#include "hwy/highway.h"

namespace llmc::cpu::HWY_NAMESPACE {
namespace {
int64_t CompiledTarget() { return HWY_TARGET; }
}  // namespace
}  // namespace llmc::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace llmc::cpu {
namespace {

struct NamedTarget {
  std::string_view name;
  int64_t bit;
};

// From the best, as Highway ranks them.
constexpr NamedTarget kNamedTargets[] = {
    {"avx512-zen", HWY_AVX3_ZEN4},
    {"avx512", HWY_AVX3_DL},
    {"avx2", HWY_AVX2},
    {"sse2", HWY_SSE2},
    {"neon-bf16", HWY_NEON_BF16},
    {"neon", HWY_NEON_WITHOUT_AES},
    {"portable", HWY_EMU128},
};

HWY_EXPORT(CompiledTarget);

std::vector<std::string_view> DetectSets() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<std::string_view> names;
  for (const auto& [name, bit] : kNamedTargets) {
    if ((bit & usable) != 0) names.push_back(name);
  }
  return names;
}

}  // namespace

const std::vector<std::string_view>& InstructionSets() {
  // Detecting them again would make Highway forget a choice.
  static const std::vector<std::string_view> kSets = DetectSets();
  return kSets;
}

std::string_view InstructionSetInUse() {
  const int64_t bit = HWY_DYNAMIC_DISPATCH(CompiledTarget)();
  return std::ranges::find(kNamedTargets, bit, &NamedTarget::bit)->name;
}

absl::Status UseInstructionSet(std::string_view name) {
  if (!absl::c_linear_search(InstructionSets(), name)) {
    return Unsupported("no kernels named ", name, " run on this processor; choose from ",
                       absl::StrJoin(InstructionSets(), ", "));
  }
  hwy::GetChosenTarget().Update(std::ranges::find(kNamedTargets, name, &NamedTarget::name)->bit);
  return absl::OkStatus();
}

}  // namespace llmc::cpu
#endif
